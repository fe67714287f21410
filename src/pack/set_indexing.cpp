#include "pack/set_indexing.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <optional>
#include <set>
#include <span>
#include <utility>

#include "input/set_index.hpp"
#include "input/working_folder.hpp"
#include "io/folder.hpp"
#include "io/staged_file.hpp"
#include "io/tar_file.hpp"
#include "media/video_index.hpp"
#include "pack/derived_files.hpp"

namespace reelfeed {
namespace {

namespace fs = std::filesystem;

struct PackedFile {
  std::string name;
  std::string origin;
  Extent extent{};
  bool is_leftover = false;
};

std::optional<SetIndex> read_earlier_index(const fs::path& file) try {
  return SetIndex(*open_source(file));
} catch (const InputError&) {
  return std::nullopt;
}

void add_members(const fs::path& output, const std::string& tar, bool is_leftover,
                 std::vector<PackedFile>& files) try {
  const auto file = open_source(output / tar);
  Extent extent = file->extent();
  extent.archive = output / tar;
  for (const TarMember& member : list_tar(*file)) {
    if (!member.name.ends_with(".mp4")) continue;
    extent.offset = member.offset;
    extent.size = member.size;
    files.push_back({tar + "/" + member.name, "", extent, is_leftover});
  }
} catch (const InputError&) {
  if (!is_leftover) throw;
}

std::vector<PackedFile> packed_files(const SetLayout& layout, const fs::path& output,
                                     const std::optional<SetIndex>& earlier) {
  std::vector<PackedFile> files;
  std::set<std::string> known;
  for (const SetVideo& video : layout.videos) {
    if (!known.insert(video.tar.empty() ? video.name : video.tar).second) continue;
    if (video.tar.empty()) {
      files.push_back({video.name, video.origin});
    } else {
      add_members(output, video.tar, false, files);
    }
  }
  const WorkingFolder set(output);
  for (SetEntry& entry : earlier ? earlier->entries() : std::vector<SetEntry>()) {
    if (const auto member = set.split_member(entry.name)) {
      if (known.insert(member->first).second) add_members(output, member->first, true, files);
    } else if (!known.contains(entry.name)) {
      files.push_back({std::move(entry.name), std::move(entry.origin), {}, true});
    }
  }
  return files;
}

/// Nothing for a video that the run skipped or that someone removed.
std::optional<SetRecord> record_for(const PackedFile& file, const fs::path& output,
                                    const std::optional<SetIndex>& earlier,
                                    CancelToken& cancel) try {
  const auto video = open_source(output / file.name, file.extent);
  const auto entry = earlier ? earlier->find(file.name) : std::nullopt;
  auto index = entry ? earlier->index_of(*entry, *video) : std::nullopt;
  if (!index) index = index_video({video->path(), video->extent()}, cancel);
  return SetRecord::of(file.name, file.origin, *index, *video);
} catch (const InputError&) {
  return std::nullopt;
}

}  // namespace

IndexedSet write_set_index(const SetLayout& layout, const fs::path& output, int threads,
                           CancelToken& cancel) {
  const auto earlier = read_earlier_index(output / kSetIndexName);
  const std::vector<PackedFile> files = packed_files(layout, output, earlier);
  make_folder(output / kPackFolder);
  StagedFile staged(output / kPackFolder, output / kSetIndexName);
  SetIndexWriter writer([&](std::string_view bytes) { staged.append(bytes); });
  IndexedSet indexed;
  for (std::span rest = files; !rest.empty();) {
    const auto batch = rest.first(std::min<std::size_t>(rest.size(), std::size_t{32} * threads));
    rest = rest.subspan(batch.size());
    std::vector<std::optional<SetRecord>> records(batch.size());
    std::atomic<std::size_t> next{0};
    std::vector<std::future<void>> workers(std::min<std::size_t>(threads, batch.size()));
    for (auto& worker : workers) {
      worker = std::async(std::launch::async, [&] {
        for (std::size_t i = 0; (i = next++) < batch.size(); cancel.check())
          records[i] = record_for(batch[i], output, earlier, cancel);
      });
    }
    for (auto& worker : workers) worker.get();
    for (std::size_t i = 0; i < batch.size(); ++i) {
      std::optional<SetRecord>& record = records[i];
      if (!record) continue;
      if (batch[i].is_leftover) {
        indexed.leftovers.push_back(batch[i].name);
      } else {
        indexed.bytes[batch[i].name] += record->entry.bytes;
      }
      writer.add(std::move(*record));
    }
  }
  writer.finish();
  staged.sync();
  staged.commit(true);
  return indexed;
}

}  // namespace reelfeed
