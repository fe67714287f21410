#include "input/output_names.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/url.hpp"

namespace reelfeed {
namespace {

namespace fs = std::filesystem;

fs::path normal_path(const Source& source, const fs::path& name) {
  const UrlParts url = split_url(name.native());
  const std::string key = url.is_http() ? percent_decode(url.path) : std::string(url.path);
  const fs::path path = url.scheme.empty()
                            ? (source.extent.folder ? *source.extent.folder : "/") / name
                            : fs::path('/' + std::string(url.host) + key.c_str());
  const fs::path normal = path.lexically_normal();
  return normal.has_filename() ? normal : normal.parent_path();
}

/// A video's absolute path without its extension, or that of the folder of an image sequence.
fs::path place_of(const Source& source) {
  const fs::path first =
      normal_path(source, source.images.empty() ? source.name : source.images[0]);
  const std::string name = source.images.size() > 1 ? first.parent_path().filename() : first.stem();
  const fs::path folder = (source.images.size() > 1 ? first.parent_path() : first).parent_path();
  return folder / (name.find_first_not_of('.') == std::string::npos ? "input" : name);
}

bool lies_below(const fs::path& path, const fs::path& folder) {
  const auto [in_folder, in_path] = std::ranges::mismatch(folder, path);
  return in_folder == folder.end() && in_path != path.end();
}

/// Counts how many of the paths end in each run of whole parts.
std::map<std::string_view, int> count_endings(const std::set<std::string_view>& paths) {
  std::map<std::string_view, int> counts;
  for (const std::string_view path : paths) {
    for (std::size_t at = 0; (at = path.find('/', at)) != std::string_view::npos;) {
      ++counts[path.substr(++at)];
    }
  }
  return counts;
}

/// The shortest ending of an absolute path that no other has, or else the longest.
std::string_view own_ending(std::string_view path, const std::map<std::string_view, int>& counts) {
  std::size_t at = path.rfind('/');
  while (at > 0 && counts.at(path.substr(at + 1)) > 1) at = path.rfind('/', at - 1);
  return path.substr(at + 1);
}

/// Sources outside `root` are named from the deepest folder that holds them all. If that is "/",
/// such names would give away absolute paths, so each keeps only what sets it apart.
void name_below(std::span<Source> sources, const fs::path& given_root) {
  if (sources.empty()) return;
  const fs::path root = normal_path(sources[0], given_root);
  std::vector<fs::path> places;
  std::optional<fs::path> common;
  for (const Source& source : sources) {
    const fs::path& place = places.emplace_back(place_of(source));
    if (lies_below(place, root)) continue;
    if (!common) common = place.parent_path();
    while (!lies_below(place, *common)) common = common->parent_path();
  }
  std::set<std::string_view> scattered;
  if (common && !common->has_relative_path()) {
    for (const fs::path& place : places) scattered.insert(place.native());
  }
  const auto endings = count_endings(scattered);
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const fs::path& place = places[i];
    sources[i].label = place.filename();
    if (!common || lies_below(place, root)) {
      sources[i].relative_path = place.lexically_relative(root);
    } else if (scattered.empty()) {
      sources[i].relative_path = place.lexically_relative(*common);
    } else {
      sources[i].relative_path = own_ending(place.native(), endings);
    }
  }
}

/// The first source of each name keeps it, and the others get "_2", "_3" and so on. Those in
/// subfolders come last, so that they rename no other.
void make_unique_names(std::span<Source> sources, std::string Source::*name) {
  std::set<std::string> taken;
  std::map<std::string, int> copies;
  for (const bool nested : {false, true}) {
    std::vector<std::string*> repeats;
    for (Source& source : sources) {
      if (source.nested == nested && !taken.insert(source.*name).second)
        repeats.push_back(&(source.*name));
    }
    for (std::string* repeat : repeats) {
      const std::string plain = *repeat;
      do {
        *repeat = fmt::format("{}_{}", plain, ++copies[plain] + 1);
      } while (!taken.insert(*repeat).second);
    }
  }
}

}  // namespace

void name_outputs(Found& found) {
  std::size_t first = 0;
  for (const auto& [root, end] : found.inputs) {
    name_below(std::span(found.sources).subspan(first, end - first), root);
    first = end;
  }
  make_unique_names(found.sources, &Source::label);
  make_unique_names(found.sources, &Source::relative_path);
}

}  // namespace reelfeed
