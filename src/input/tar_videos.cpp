#include "input/tar_videos.hpp"

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <set>
#include <string_view>
#include <utility>

#include "core/text.hpp"
#include "io/byte_source.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

namespace fs = std::filesystem;

/// WebDataset's key: the name up to the first dot of its last part.
std::string sample_key(const std::string& name) {
  return name.substr(0, name.find('.', name.rfind('/') + 1));
}

std::string without_extension(const std::string& name) {
  return fs::path(name).replace_extension();
}

bool is_hidden_member(const fs::path& name) {
  return std::ranges::any_of(name, [](const fs::path& part) {
    return part == "__MACOSX" || (part.native().starts_with('.') && part != "." && part != "..");
  });
}

/// The length of the path of the deepest folder that holds all members.
std::size_t common_folder_length(const std::vector<TarMember>& members) {
  std::string_view folder;
  if (!members.empty()) folder = members[0].name;
  for (const TarMember& member : members) {
    folder = {folder.begin(), std::ranges::mismatch(folder, member.name).in1};
  }
  return folder.rfind('/') + 1;
}

std::string read_label(const ByteSource& file, const TarMember& member) {
  constexpr std::int64_t kLongestLabel = 256;
  std::string text(std::min(member.size, kLongestLabel), '\0');
  file.read(member.offset, {reinterpret_cast<std::uint8_t*>(text.data()), text.size()});
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return std::string(trim(split(text, '\n')[0]));
}

/// A member's label is in the .cls file of its own name or else of its key, as in "k0.cls" or
/// "k0.label.cls" for "k0.left.mp4".
std::map<std::size_t, std::string> read_labels(const ByteSource& file,
                                               const std::vector<TarMember>& members) {
  std::map<std::string, std::vector<std::string>> by_stem;  // A name may come several times.
  std::set<std::string> other_stems;
  for (const TarMember& member : members) {
    if (extension_of(member.name) != ".cls") {
      other_stems.insert(without_extension(member.name));
    } else if (member.is_file()) {
      by_stem[without_extension(member.name)].push_back(read_label(file, member));
    }
  }
  std::multimap<std::string, std::string> spare_stems;  // By key.
  for (const auto& [stem, labels] : by_stem) {
    if (!other_stems.contains(stem)) spare_stems.emplace(sample_key(stem), stem);
  }
  std::map<std::size_t, std::string> labels;
  std::map<std::string_view, std::size_t> times_seen;
  for (std::size_t i = 0; i < members.size() && !by_stem.empty(); ++i) {
    const std::string& name = members[i].name;
    const std::string key = sample_key(name);
    auto found = by_stem.find(without_extension(name));
    if (found == by_stem.end()) found = by_stem.find(key);
    if (found == by_stem.end() && spare_stems.count(key) == 1) {
      found = by_stem.find(spare_stems.find(key)->second);
    }
    if (found == by_stem.end()) continue;
    labels[i] = found->second[std::min(times_seen[name]++, found->second.size() - 1)];
  }
  return labels;
}

}  // namespace

TarVideos::TarVideos(const std::string& file, const Extent& extent) : file_(file) {
  const auto input = open_source(file, extent);
  extent_ = input->extent();
  extent_.archive = file;
  members_ = list_tar(*input);
  labels_ = read_labels(*input, members_);
  for (std::size_t i = 0; i < members_.size(); ++i) by_name_[members_[i].name] = i;
}

TarVideos::Video TarVideos::video_of(std::size_t member) const {
  const auto& [name, offset, size] = members_[member];
  Video video{fs::path(file_) / name, extent_, {}};
  video.extent.offset = offset;
  video.extent.size = size;
  if (const auto found = labels_.find(member); found != labels_.end()) {
    video.label = {found->second, Label::From::cls_file};
  }
  return video;
}

std::vector<TarVideos::Video> TarVideos::all(VideoFilter& filter) const {
  std::vector<Video> videos;
  std::vector<std::string> folders;
  // The folder that was packed may itself be hidden, or lie in one that is.
  const std::size_t common = common_folder_length(members_);
  for (std::size_t i = 0; i < members_.size(); ++i) {
    const TarMember& member = members_[i];
    if (is_hidden_member(member.name.substr(common)) || extension_of(member.name) == ".cls")
      continue;
    Video video = video_of(i);
    if (!member.is_file()) {
      filter.leave_out(video.name);
    } else if (filter.takes(video.name, video.extent)) {
      videos.push_back(std::move(video));
      folders.push_back(member.name.substr(0, member.name.rfind('/') + 1));
    }
  }
  if (videos.empty()) return videos;
  // A folder that contains all the others is not a class, so a video directly in it has no label.
  const auto [first, last] = std::ranges::minmax(folders);
  const bool holds_all = first != last && last.starts_with(first);
  for (std::size_t i = 0; i < videos.size(); ++i) {
    if (videos[i].label.from != Label::From::nowhere) continue;
    const bool beside_classes = holds_all && folders[i] == first;
    videos[i].label = {beside_classes ? "" : fs::path(folders[i]).parent_path().filename(),
                       Label::From::tar_folder};
  }
  return videos;
}

TarVideos::Video TarVideos::named(const std::string& member) const {
  const auto found = by_name_.find(fs::path(member).lexically_normal());
  if (found == by_name_.end()) throw InputError(file_, "has no member " + member);
  if (!members_[found->second].is_file()) {
    throw InputError(file_, member + " is a link to no file of this tar file");
  }
  return video_of(found->second);
}

}  // namespace reelfeed
