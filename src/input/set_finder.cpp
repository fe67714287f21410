#include "input/set_finder.hpp"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "io/remote.hpp"
#include "io/url.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

/// A data set may have a folder for each of its videos.
constexpr std::size_t kMostFoldersRemembered = 1 << 16;

/// The source's absolute path, without dots. std::filesystem is slow enough to show at 100,000
/// files, so plain names do without it.
std::string full_name_of(const Source& source) {
  if (is_url(source.name)) return source.name.substr(0, source.name.find_last_not_of('/') + 1);
  const bool relative = !source.name.starts_with('/') && source.extent.folder;
  std::string name = relative ? *source.extent.folder + "/" + source.name : source.name;
  if (name.find("/.") != std::string::npos || name.find("//") != std::string::npos) {
    name = std::filesystem::path(name).lexically_normal();
  }
  if (name.ends_with('/')) name.pop_back();
  return name;
}

/// `name` with another last part.
std::string beside(std::string_view name, std::string_view other) {
  while (name.ends_with('/')) name.remove_suffix(1);
  return join_name(std::string(name.substr(0, name.rfind('/') + 1)),
                   std::string(other.substr(other.rfind('/') + 1)));
}

}  // namespace

std::shared_ptr<const SetIndex> SetFinder::set_in(std::string_view folder) {
  std::unique_lock lock(mutex_);
  auto found = by_folder_.find(folder);
  if (found == by_folder_.end()) {
    if ((by_folder_.size() + 1) % kMostFoldersRemembered == 0) {
      std::erase_if(by_folder_,
                    [](const auto& entry) { return entry.second->is_known && !entry.second->set; });
    }
    found = by_folder_.emplace(folder, std::make_shared<Folder>()).first;
  }
  if (found->second->is_known) return found->second->set;
  const std::shared_ptr<Folder> slot = found->second;
  lock.unlock();

  // Many threads want a folder at the same moment, and one of them reads its table.
  const std::lock_guard reading(slot->reading);
  if (slot->is_known) return slot->set;
  const std::string file = std::string(folder).append(kSetIndexName);
  if (current_version(file).size >= 0) {
    try {
      slot->set = std::make_shared<const SetIndex>(*open_source(file));
    } catch (const InputError& error) {
      const std::lock_guard own(mutex_);
      refusals_.emplace_back(error.what());
    }
  }
  slot->is_known = true;
  return slot->set;
}

std::optional<PackedVideo> SetFinder::find(const Source& source) {
  if (!source.images.empty() || source.extent.memory) return std::nullopt;
  // The query that opens a video, such as a signature, would open no index beside it.
  if (has_query(source.files().front())) return std::nullopt;
  const std::string full = full_name_of(source);
  const std::string_view name = full;
  const UrlParts url = split_url(name);
  const std::size_t top = url.scheme.empty() ? 0 : name.size() - url.path.size();
  for (std::size_t end = top; (end = name.find('/', end)) != std::string_view::npos;) {
    auto set = set_in(name.substr(0, ++end));
    if (!set) continue;
    const std::string decoded = url.is_http() ? percent_decode(name.substr(end)) : "";
    const std::string_view in_set = url.is_http() ? decoded : name.substr(end);
    auto entry = set->find(in_set);
    if (!entry) continue;
    PackedVideo video{std::move(set), std::move(*entry), source};
    if (video.entry.name != in_set) {
      // A file that really has the original's name is the one that is meant.
      if (current_version(source.name, source.extent).size >= 0) continue;
      video.source.name = beside(source.name, video.entry.name);
    }
    has_found_any_ = true;
    return video;
  }
  return std::nullopt;
}

bool SetFinder::is_unchanged(const PackedVideo& video) {
  // In a copy of a set, all files may be newer than the index. After so many have proved unchanged,
  // each that does vouches for those that were written up to a second later.
  constexpr int kConfirmations = 16;
  constexpr std::int64_t kSecond = 1'000'000'000;
  const std::string& name = video.source.name;
  const Extent& extent = video.source.extent;
  const bool is_member = !extent.archive.empty();
  if (is_url(name)) return !is_member || extent.size == video.entry.bytes;
  const FileVersion version = current_version(name, extent);
  if ((is_member ? extent.size : version.size) != video.entry.bytes) return false;
  if (version.status_changed_ns <= video.set->written_ns()) return true;

  std::unique_lock lock(mutex_);
  Trust& trust = trust_[video.set.get()];
  if (version.status_changed_ns <= trust.until_ns) return true;
  lock.unlock();
  if (!video.entry.describes(*open_source(name, extent))) return false;
  lock.lock();
  if (++trust.confirmed >= kConfirmations)
    trust.until_ns = std::max(trust.until_ns, version.status_changed_ns + kSecond);
  return true;
}

std::optional<Index> SetFinder::index_of(const PackedVideo& video) {
  const auto record = video.set->fetch_record(video.entry);  // While the video is opened.
  const auto file = open_source(video.source.name, video.source.extent);
  auto index = video.set->index_of(video.entry, *file);
  if (!index) {
    const std::lock_guard lock(mutex_);
    changes_.try_emplace(
        video.set.get(),
        video.source.name + " does not match the index of its packed set, so it was indexed anew");
  }
  return index;
}

std::vector<std::string> SetFinder::notes() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> notes = refusals_;
  for (const auto& change : changes_) notes.push_back(change.second);
  return notes;
}

}  // namespace reelfeed
