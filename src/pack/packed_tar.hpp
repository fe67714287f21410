#pragma once
#include <filesystem>
#include <string>
#include <vector>

#include "core/cancel_token.hpp"
#include "pack/derived_files.hpp"
#include "pack/set_layout.hpp"

namespace reelfeed {

/// A tar file of the set, whose packed copy is a tar file too. The run writes its videos to a
/// hidden folder, from which they are then gathered.
class PackedTar {
 public:
  /// `videos` are its members, and must outlive it. `settings_key` stands for how they are encoded.
  PackedTar(std::vector<const SetVideo*> videos, const std::string& settings_key);

  const std::string& name() const { return videos_.front()->tar; }
  const std::vector<const SetVideo*>& videos() const { return videos_; }
  bool is_done(const DerivedFiles& derived) const { return derived.is_current(name(), key_); }
  /// Where the run is to write a member: relative to the set's folder, and without ".mp4".
  std::string staged_name(const SetVideo& video) const;

  /// Writes all members in their order, but for videos that the run has skipped. Unless there are
  /// such, it then removes the staged videos.
  void gather(const std::filesystem::path& output, DerivedFiles& derived,
              CancelToken& cancel) const;

 private:
  std::filesystem::path stage() const;

  std::vector<const SetVideo*> videos_;
  std::string key_;
  std::string version_;  ///< A digest of the source's size and time.
};

}  // namespace reelfeed
