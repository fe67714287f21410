#include "pack/set_layout.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <system_error>
#include <utility>

#include "core/text.hpp"
#include "input/file_kind.hpp"
#include "input/patterns.hpp"
#include "input/search.hpp"
#include "io/byte_source.hpp"
#include "io/folder.hpp"
#include "io/list_file.hpp"
#include "io/name_pattern.hpp"
#include "io/url.hpp"
#include "pack/earlier_set.hpp"
#include "reelfeed/store.hpp"
#include "run/job.hpp"

namespace reelfeed {
namespace {

namespace fs = std::filesystem;

fs::path place_of_video(const Source& source) {
  const fs::path path = plain_path(source.name);
  const bool is_pattern = !source.images.empty() && NamePattern::parse(path.filename().string()) &&
                          plain_path(source.images[0]).parent_path() != path;
  return is_pattern ? path.parent_path() : path;
}

bool lies_within(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

fs::path real_path(const fs::path& path) {
  std::error_code error;
  const fs::path real = fs::weakly_canonical(fs::absolute(path), error);
  return plain_path(error ? path : real);
}

[[noreturn]] void refuse_as_output(const fs::path& folder) {
  throw UsageError(folder.string() +
                   ": the packed videos would lie among their sources; write somewhere else");
}

/// Takes `root` up until it holds `folder`.
void widen(std::optional<fs::path>& root, const fs::path& folder) {
  if (!root) root = folder;
  if (*root->begin() != *folder.begin()) {
    throw UsageError("the inputs of one set must all be local, or all be URLs of one kind");
  }
  while (!lies_within(folder, *root)) root = root->parent_path();
}

std::optional<std::string> list_named_by(const std::string& input) {
  std::error_code missing;
  if (input.starts_with('@') && !fs::exists(input, missing)) return admit_url(input.substr(1));
  if (is_list_file(input)) return input;
  return std::nullopt;
}

/// Whether the list names its videos relative to itself. If it does so otherwise, it has the name
/// of a source just as the search gives it.
bool moves_with_its_videos(const std::string& list, const Source& first) {
  const bool is_here = !fs::path(list).has_parent_path() && fs::path(first.name).is_relative();
  return is_here || read_text_file(list).find(first.name) == std::string::npos;
}

/// A video that is called "a.mp4" keeps that name. Another gets ".mp4" in place of its extension
/// or, if two would then have one name, after it. A longer name that `output` has stays, as the
/// shorter one may belong to a video whose source is gone.
void name_videos(std::vector<SetVideo>& videos, const fs::path& output) {
  std::map<std::string, std::set<std::string>> origins;
  for (SetVideo& video : videos) {
    fs::path name = video.origin;
    if (video.source.images.empty() && is_video_name(name)) name.replace_extension();
    video.name = name.string() + ".mp4";
    origins[video.name].insert(video.origin);
  }
  for (SetVideo& video : videos) {
    if (video.name == video.origin) continue;
    if (origins.at(video.name).size() == 1 &&
        !FileStamp::of(output / (video.origin + ".mp4")).exists()) {
      continue;
    }
    video.name = video.origin;
    for (bool is_free = false; !is_free;) {
      video.name += ".mp4";
      auto& others = origins[video.name];
      is_free = others.empty() || others == std::set{video.origin};
    }
    origins[video.name].insert(video.origin);
  }
}

}  // namespace

fs::path plain_path(const fs::path& name) {
  if (const UrlParts url = split_url(name.native()); !url.scheme.empty()) {
    const std::string key = url.is_http() ? percent_decode(url.path) : std::string(url.path);
    const std::string plain = fs::path('/' + key.substr(0, key.find('\0'))).lexically_normal();
    return name.native().substr(0, name.native().size() - url.path.size()) +
           plain.substr(0, plain.find_last_not_of('/') + 1);
  }
  const fs::path path = fs::absolute(name).lexically_normal();
  return path.has_filename() ? path : path.parent_path();
}

SetLayout::SetLayout(const Settings& settings, const EarlierSet& earlier, Statistics& statistics) {
  const RunOptions& options = settings.options;
  SearchOptions how{.client = SearchFor::load};
  how.leave_out = own_folders(settings, statistics);
  if (options.keep_going) {
    how.on_bad = [&](const std::string& name, const InputError& error) {
      statistics.add_skipped(error.what());
      taken.insert(plain_path(name));
    };
  }
  Found found = search(options.inputs, how);
  if (found.sources.empty()) throw InputError(admit_url(options.inputs.front()), "holds no videos");

  std::optional<fs::path> common;
  for (std::size_t i = 0, first = 0; i < options.inputs.size(); first = found.inputs[i++].end) {
    const std::string input = admit_url(options.inputs[i]);
    std::error_code missing;
    if (fs::is_directory(input, missing) || is_remote_folder(input)) {
      widen(common, folders.emplace_back(plain_path(input)));
    } else if (const std::size_t mark = input.find_first_of(kPatternMarks);
               mark != std::string::npos && !is_url(input) && !fs::exists(input, missing) &&
               !input.starts_with('@')) {
      widen(common, plain_path(fs::path(input.substr(0, mark)).parent_path() / "."));
    } else if (const auto list = list_named_by(input); list && first < found.inputs[i].end) {
      if (moves_with_its_videos(*list, found.sources[first])) {
        widen(common, lists.emplace_back(plain_path(*list)).parent_path());
      } else {
        statistics.add_warning(*list +
                               " is not copied, as its paths are not relative to its own folder; "
                               "point them at the packed videos");
      }
    }
  }
  // A list may name a video once for each of its clips.
  std::set<std::pair<std::string, std::int64_t>> seen;
  for (Source& source : found.sources) {
    const fs::path place = place_of_video(source);
    if (!seen.emplace(place, source.extent.offset).second) continue;
    const fs::path tar = source.extent.archive.empty() ? "" : plain_path(source.extent.archive);
    const fs::path& file = tar.empty() ? place : tar;
    widen(common, file.parent_path());
    taken.insert(file);
    source.excerpt = {};
    videos.push_back({std::move(source), place, "", tar});
  }
  root = earlier.root_for(common.value());
  const fs::path& output = settings.output.folder;
  if (!is_url(root.native())) {
    for (const fs::path& folder : folders) real_folders_.insert(real_path(folder));
    const auto is_in_output = [real = real_path(output)](const fs::path& folder) {
      return lies_within(folder, real);
    };
    if (is_in_output(real_path(root)) || std::ranges::any_of(real_folders_, is_in_output))
      refuse_as_output(output);
  }
  std::set<fs::path> written_to;
  for (SetVideo& video : videos) {
    video.origin = fs::path(video.origin).lexically_relative(root);
    if (!video.tar.empty()) video.tar = fs::path(video.tar).lexically_relative(root);
    written_to.insert(fs::path(video.tar.empty() ? video.origin : video.tar).parent_path());
  }
  for (const fs::path& folder : written_to) refuse_to_write_among_sources(output, folder);
  name_videos(videos, output);
}

bool SetLayout::is_gone(const fs::path& name) const {
  const fs::path path = root / name;
  std::error_code error;
  if (!is_url(root.native()))
    return fs::symlink_status(path, error).type() == fs::file_type::not_found;
  return std::ranges::any_of(folders, [&](auto& folder) { return lies_within(path, folder); }) &&
         !taken.contains(path) && current_version(path).size < 0;
}

void SetLayout::refuse_to_write_among_sources(const fs::path& output,
                                              const fs::path& folder) const {
  const fs::path real = real_path(output / folder);
  if (lies_within(real, real_path(output))) return;
  std::error_code missing;
  if (fs::equivalent(real, root / folder, missing) ||
      std::ranges::any_of(real_folders_, [&](auto& input) { return lies_within(real, input); })) {
    refuse_as_output(output / folder);
  }
}

}  // namespace reelfeed
