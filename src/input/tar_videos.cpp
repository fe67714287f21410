#include "input/tar_videos.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <set>
#include <string_view>
#include <utility>

#include "core/text.hpp"
#include "io/byte_source.hpp"
#include "io/remote.hpp"
#include "io/url.hpp"
#include "media/image_file.hpp"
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

bool is_label_name(const std::string& name) {
  return is_one_of(extension_of(name), " .cls .classname ");
}

/// A member's label is in the .cls file of its own name or else of its key, as in "k0.cls" or
/// "k0.label.cls" for "k0.left.mp4". A .classname file names the class of the .cls file beside it.
std::map<std::size_t, Label> read_labels(const ByteSource& file,
                                         const std::vector<TarMember>& members) {
  std::map<std::string, std::vector<Label>> by_stem;  // A name may come several times.
  std::set<std::string> other_stems;
  std::map<std::string, std::vector<std::string>> names;
  for (const TarMember& member : members) {
    const std::string stem = without_extension(member.name);
    if (!is_label_name(member.name)) {
      other_stems.insert(stem);
    } else if (member.is_file() && extension_of(member.name) == ".cls") {
      by_stem[stem].push_back({read_label(file, member), Label::From::cls_file});
    } else if (member.is_file()) {
      names[stem].push_back(read_label(file, member));
    }
  }
  for (const auto& [stem, texts] : names) {
    std::vector<Label>& own = by_stem[stem];
    own.resize(texts.size());
    for (std::size_t i = 0; i < texts.size(); ++i) {
      own[i] = {texts[i], Label::From::numbered_name,
                parse_number<std::int64_t>(own[i].text).value_or(-1)};
    }
  }
  std::multimap<std::string, std::string> spare_stems;  // By key.
  for (const auto& [stem, labels] : by_stem) {
    if (!other_stems.contains(stem)) spare_stems.emplace(sample_key(stem), stem);
  }
  std::map<std::size_t, Label> labels;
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

constexpr std::int64_t kLargestSidecar = 64 << 20;

bool is_sidecar_name(const std::string& name) {
  return is_one_of(extension_of(name), " .json .txt ");
}

}  // namespace

std::shared_ptr<Fetch> fetch_sidecars(const std::string& video, const Extent& extent,
                                      std::span<const Sidecar> sidecars) {
  if (!is_url(extent.archive)) return nullptr;
  std::vector<Region> regions;
  for (const Sidecar& sidecar : sidecars) {
    if (sidecar.size <= kLargestSidecar) regions.push_back({sidecar.offset, sidecar.size});
  }
  Extent whole = extent;
  whole.offset = 0;
  whole.size = extent.version.size;
  return fetch_ahead(video, whole, regions);
}

std::vector<Field> read_sidecars(const std::string& video, const Extent& extent,
                                 std::span<const Sidecar> sidecars) {
  std::vector<Field> fields;
  for (const auto& [name, offset, size] : sidecars) {
    if (size > kLargestSidecar) {
      throw InputError(video, fmt::format("its .{} file is over the limit of 64 MiB", name));
    }
    std::string text(size, '\0');
    if (size > 0) {
      Extent place = extent;
      place.offset = offset;
      place.size = size;
      open_source(video, place)
          ->read(0, {reinterpret_cast<std::uint8_t*>(text.data()), text.size()});
    }
    if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
    const bool is_json = lower_case(name).ends_with("json");
    fields.push_back({name, std::move(text), is_json ? Field::Kind::json : Field::Kind::text});
  }
  return fields;
}

TarVideos::TarVideos(const std::string& file, const Extent& extent) : file_(file) {
  const auto input = open_source(file, extent);
  extent_ = input->extent();
  extent_.archive = file;
  members_ = list_tar(*input);
  labels_ = read_labels(*input, members_);
  for (std::size_t i = 0; i < members_.size(); ++i) by_name_[members_[i].name] = i;
  find_sidecars();
}

/// A video gets the sidecars of its own name, and those of its key that are no other file's own. So
/// "k0.left.mp4" gets "k0.left.json" and "k0.txt", but not the "k0.right.json" of "k0.right.mp4".
void TarVideos::find_sidecars() {
  is_sidecar_.resize(members_.size());
  std::map<std::string, std::vector<std::size_t>> by_name;  // A name may come several times.
  std::vector<std::size_t> others;
  for (std::size_t i = 0; i < members_.size(); ++i) {
    if (!members_[i].is_file() || is_label_name(members_[i].name)) continue;
    (is_sidecar_name(members_[i].name) ? by_name[members_[i].name] : others).push_back(i);
  }
  if (by_name.empty()) return;
  std::set<std::string> other_stems;
  for (const std::size_t i : others) other_stems.insert(without_extension(members_[i].name));
  std::multimap<std::string, const std::string*> by_stem;
  std::multimap<std::string, const std::string*> shared_by_key;
  for (const auto& [name, places] : by_name) {
    const std::string stem = without_extension(name);
    const std::string key = sample_key(name);
    by_stem.emplace(stem, &name);
    // Where names hold dots, one key may have a whole archive's sidecars, which none should share.
    constexpr std::size_t kMostShared = 32;
    if ((stem == key || !other_stems.contains(stem)) && shared_by_key.count(key) < kMostShared) {
      shared_by_key.emplace(key, &name);
    }
  }
  std::map<std::string_view, std::size_t> times_seen;
  for (const std::size_t i : others) {
    const std::string& name = members_[i].name;
    const std::size_t turn = times_seen[name]++;
    std::vector<Sidecar> own;
    const auto add_all = [&](const auto& candidates, const std::string& start) {
      for (auto [at, end] = candidates.equal_range(start); at != end; ++at) {
        const std::vector<std::size_t>& places = by_name[*at->second];
        const std::size_t place = places[std::min(turn, places.size() - 1)];
        std::string suffix = lower_case(at->second->substr(start.size() + 1));
        is_sidecar_[place] = true;
        if (std::ranges::count(own, suffix, &Sidecar::name) > 0) continue;
        own.push_back({std::move(suffix), members_[place].offset, members_[place].size});
      }
    };
    add_all(by_stem, without_extension(name));
    add_all(shared_by_key, sample_key(name));
    if (!own.empty()) sidecars_[i] = std::move(own);
  }
}

TarVideos::Video TarVideos::video_of(std::size_t member) const {
  const auto& [name, offset, size] = members_[member];
  Video video{fs::path(file_) / name, extent_, {}};
  video.extent.offset = offset;
  video.extent.size = size;
  if (const auto found = labels_.find(member); found != labels_.end()) video.label = found->second;
  if (const auto found = sidecars_.find(member); found != sidecars_.end())
    video.sidecars = found->second;
  return video;
}

std::vector<TarVideos::Video> TarVideos::all(VideoFilter& filter, bool or_images) const {
  const bool takes_images =
      or_images && std::ranges::none_of(members_, is_video_name, &TarMember::name);
  std::vector<Video> videos;
  std::vector<std::string> folders;
  // The folder that was packed may itself be hidden, or lie in one that is.
  const std::size_t common = common_folder_length(members_);
  for (std::size_t i = 0; i < members_.size(); ++i) {
    const TarMember& member = members_[i];
    if (is_hidden_member(member.name.substr(common)) || is_label_name(member.name) ||
        is_sidecar_[i])
      continue;
    Video video = video_of(i);
    if (!member.is_file()) {
      filter.leave_out(video.name);
    } else if ((takes_images && is_image_name(member.name) &&
                (labels_.contains(i) || sidecars_.contains(i))) ||
               filter.takes(video.name, video.extent)) {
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
