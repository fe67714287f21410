#pragma once
#include <filesystem>

namespace reelfeed::bench {

/// A 1080p H.264 video of a drifting texture, in a temporary folder that ends with the object.
class SyntheticVideo {
 public:
  SyntheticVideo();
  SyntheticVideo(const SyntheticVideo&) = delete;
  SyntheticVideo& operator=(const SyntheticVideo&) = delete;
  ~SyntheticVideo();

  std::filesystem::path path() const { return folder_ / "synthetic.mp4"; }

 private:
  void encode() const;

  std::filesystem::path folder_;
};

}  // namespace reelfeed::bench
