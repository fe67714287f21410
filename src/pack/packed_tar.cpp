#include "pack/packed_tar.hpp"

#include <fmt/core.h>

#include <map>
#include <system_error>
#include <utility>

#include "core/digest.hpp"
#include "io/byte_source.hpp"
#include "io/folder.hpp"
#include "io/tar_file.hpp"
#include "io/tar_writer.hpp"

namespace reelfeed {

PackedTar::PackedTar(std::vector<const SetVideo*> videos, const std::string& settings_key)
    : videos_(std::move(videos)) {
  const FileVersion& version = videos_.front()->source.extent.version;
  version_ = digest(fmt::format("{} {}", version.size, version.modified_ns));
  std::string text = settings_key + version_;
  for (const SetVideo* video : videos_) text += video->name + "\n";
  key_ = digest(text);
}

std::filesystem::path PackedTar::stage() const {
  return std::filesystem::path(kPackFolder) / (name() + ".members");
}

std::string PackedTar::staged_name(const SetVideo& video) const {
  // A member's own name may be absolute, lead upwards, or come twice.
  return stage() /
         fmt::format("{}-{}-{}", version_, video.source.extent.offset, digest(video.origin));
}

void PackedTar::gather(const std::filesystem::path& output, DerivedFiles& derived,
                       CancelToken& cancel) const {
  namespace fs = std::filesystem;
  const auto staged = [&](const SetVideo& video) { return output / (staged_name(video) + ".mp4"); };
  std::map<std::pair<std::int64_t, std::string>, const SetVideo*> by_place;
  bool is_whole = true;
  for (const SetVideo* video : videos_) {
    by_place[{video->source.extent.offset, video->source.name}] = video;
    is_whole &= FileStamp::of(staged(*video)).exists();
  }
  const auto fill = [&](StagedFile& file) {
    Extent extent = videos_.front()->source.extent;
    const std::string source_name = std::exchange(extent.archive, "");
    extent.offset = extent.size = 0;
    const auto source = open_source(source_name, extent);
    TarWriter writer(file);
    for (const TarMember& member : list_tar(*source)) {
      cancel.check();
      const auto found = by_place.find({member.offset, fs::path(source_name) / member.name});
      if (found == by_place.end()) {
        if (member.is_file() && !is_video_name(member.name))
          writer.add(member.name, *source, member.offset, member.size);
      } else if (FileStamp::of(staged(*found->second)).exists()) {
        const auto video = open_source(staged(*found->second));
        const fs::path packed_name = fs::path(found->second->name).filename();
        writer.add(fs::path(member.name).replace_filename(packed_name), *video, 0, video->size());
      }
    }
    writer.finish();
    file.sync();
  };
  if (!derived.write(name(), is_whole ? key_ : "partial", fill)) {
    throw OutputError(
        output / name(),
        "exists already, and is not as reelfeed wrote it; remove it, and use --resume");
  }
  std::error_code ignored;
  if (is_whole) fs::remove_all(output / stage(), ignored);
}

}  // namespace reelfeed
