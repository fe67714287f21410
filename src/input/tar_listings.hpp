#pragma once
#include <deque>
#include <future>
#include <map>
#include <memory>
#include <string>

#include "core/cancel_token.hpp"
#include "input/tar_videos.hpp"

namespace reelfeed {

/// Lists remote tar files ahead of their turn, many at once, as each header costs a round trip.
class TarListings {
 public:
  TarListings() = default;
  TarListings(const TarListings&) = delete;
  TarListings& operator=(const TarListings&) = delete;
  ~TarListings() { cancel_->stop(); }

  /// Says that take() will be called for this name, if it is that of a remote tar file.
  void expect(const std::string& name);
  /// Lists any tar file. Throws InputError.
  TarVideos take(const std::string& file, const Extent& extent);

 private:
  void start_more();

  std::shared_ptr<CancelToken> cancel_ = std::make_shared<CancelToken>();
  std::deque<std::string> waiting_;
  std::map<std::string, std::future<TarVideos>> started_;
};

}  // namespace reelfeed
