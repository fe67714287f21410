#include "input/catalog.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <map>
#include <system_error>
#include <utility>

#include "input/search.hpp"
#include "input/working_folder.hpp"

namespace reelfeed {
namespace {

/// The source of each clip. Those that are not among `sources` yet are added.
std::vector<std::int64_t> find_clip_files(const LoaderOptions& options,
                                          std::vector<Source>& sources, const Poll& poll) {
  const std::vector<ClipRequest>& clips = options.clips;
  std::map<std::string, std::int64_t> places;
  const auto key = [](const std::filesystem::path& path) {
    return path.lexically_normal().string();
  };
  for (std::int64_t i = 0; i < std::ssize(sources); ++i)
    places.try_emplace(key(sources[i].name), i);
  std::vector<std::string> added;
  std::vector<std::int64_t> files;
  for (const ClipRequest& clip : clips) {
    // Clips of one file are usually adjacent.
    if (!clip.path.empty() && &clip != clips.data() && (&clip - 1)->path == clip.path) {
      files.push_back(files.back());
      continue;
    }
    const std::int64_t count = std::ssize(sources) + std::ssize(added);
    const std::int64_t file =
        clip.path.empty() ? clip.file : places.try_emplace(key(clip.path), count).first->second;
    if (!clip.path.empty() && file == count) {
      added.push_back(clip.path);
    } else if (file < 0 || file >= count) {
      throw UsageError(fmt::format("a clip is of file {}, but there are {}", file, count));
    }
    files.push_back(file);
  }
  for (Source& source : find_each_source(added, poll, options.working_folder))
    sources.push_back(std::move(source));
  return files;
}

/// The caller's labels, one for each input, replace any that the inputs have.
void give_labels(Found& found, const LoaderOptions& options) {
  const std::int64_t classes = std::ssize(options.classes);
  for (std::size_t input = 0, source = 0; input < options.labels.size(); ++input) {
    const std::int64_t label = options.labels[input];
    if (classes > 0 && (label < -1 || label >= classes)) {
      throw UsageError(fmt::format("labels has {}, but classes names only {}", label, classes));
    }
    for (; source < found.inputs[input].end; ++source) {
      found.sources[source].class_number = label;
      found.labels[source] = {};
    }
  }
}

}  // namespace

Catalog make_catalog(const LoaderOptions& options, const Poll& poll,
                     const std::function<void(const std::string&, const InputError&)>& on_bad) {
  if (!options.labels.empty() && options.labels.size() != options.inputs.size()) {
    throw UsageError(fmt::format("there are {} labels for {} files", options.labels.size(),
                                 options.inputs.size()));
  }
  const WorkingFolder here(options.working_folder);
  const auto is_index_cache = [&](const auto& /*given*/, const std::filesystem::path& folder) {
    std::error_code error;
    return !options.index_cache.empty() &&
           std::filesystem::equivalent(here.locate(folder), here.locate(options.index_cache),
                                       error);
  };
  Found found = search(options.inputs, {.client = SearchFor::load,
                                        .list_in_frames = options.list_in_frames,
                                        .needs_labels = options.labels.empty(),
                                        .classes = options.classes,
                                        .working_folder = options.working_folder,
                                        .leave_out = is_index_cache,
                                        .poll = poll,
                                        .on_bad = on_bad});
  give_labels(found, options);
  Catalog catalog{{}, number_labels(found, options.classes)};
  catalog.notes = std::move(found.notes);
  if (!options.clips.empty()) {
    catalog.clip_files = find_clip_files(options, found.sources, poll);
  }
  if (found.sources.empty()) {
    throw UsageError("there are no videos to load" +
                     (catalog.notes.empty() ? "" : "; " + catalog.notes.back()));
  }
  catalog.entries = std::move(found.sources);
  return catalog;
}

}  // namespace reelfeed
