#include "curate/input_rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "core/text.hpp"
#include "curate/clip_list.hpp"
#include "curate/manifest.hpp"
#include "curate/sidecar_columns.hpp"
#include "input/file_kind.hpp"
#include "input/output_names.hpp"
#include "input/search.hpp"
#include "io/remote.hpp"
#include "io/url.hpp"
#include "run/job.hpp"
#include "run/video_timeline.hpp"

namespace reelfeed {
namespace {

namespace fs = std::filesystem;

/// As for a Loader, a folder gives a class, though not one in a tar file beside .cls files.
void label_by_folders(std::vector<InputRow>& rows) {
  const bool has_cls_files = std::ranges::any_of(
      rows, [](const InputRow& row) { return row.found_label.from == Label::From::cls_file; });
  const auto in_class = [&](const InputRow& row) {
    const Label::From from = row.found_label.from;
    return row.origin.empty() && !row.found_label.text.empty() && !row.columns.contains("label") &&
           (from == Label::From::folder || (from == Label::From::tar_folder && !has_cls_files));
  };
  if (std::ranges::none_of(rows, in_class)) return;
  for (InputRow& row : rows) {
    if (in_class(row)) {
      row.columns["label"] = row.found_label.text;
    } else if (!row.columns.contains(row.label_column)) {
      row.columns["label"] = -1;
    }
  }
}

/// Looks up each name once, however many rows have it, and all in one search.
class RowFinder {
 public:
  RowFinder(const Curation& curation, Statistics& statistics)
      : curation_(curation), statistics_(statistics) {}

  void add_input(const std::string& input) {
    if (const std::string name = admit_url(input); is_list_file(name, ".jsonl"))
      return add_list(name, fs::path(name).parent_path());
    requests_.push_back({names_.size()});
    names_.push_back(input);
    from_list_.push_back(false);
    groups_.push_back({std::nullopt, names_.size()});
  }

  void add_list(const std::string& file, const fs::path& folder) {
    ClipList list;
    try {
      list = ClipList::read(file, folder);
    } catch (const InputError& error) {
      return skip("", error.what());
    }
    const double image_rate = exact_rate(curation_.run.rate.value_or(kUsualImageRate)).value();
    std::map<std::string, std::size_t> places;
    for (ClipList::Row& row : list.rows) {
      const std::string origin = fmt::format("{}, {} {}", file, list.unit, row.line);
      if (row.error.empty() && curation_.options.clips.empty() && !is_whole(row.excerpt))
        row.error = "it has a start or an end; give the list as --clips";
      if (!row.error.empty()) {
        skip(origin, row.error);
        continue;
      }
      const auto [place, added] =
          places.try_emplace(fs::path(row.path).lexically_normal(), names_.size());
      if (added) names_.push_back(row.path);
      requests_.push_back({place->second,
                           {{.name = "", .excerpt = row.excerpt},
                            row.in_frames,
                            origin,
                            std::move(row.columns),
                            row.label_column}});
      apply_manifest_columns(requests_.back().row, image_rate);
    }
    from_list_.resize(names_.size(), true);
    groups_.push_back({folder, names_.size()});
  }

  FoundRows find(const Poll& poll) {
    Settings settings = curation_.settings(CurationPass::scan);
    settings.output.folder =
        curation_.output == Curation::Output::none ? curation_.work : curation_.folder;
    SearchOptions options{.leave_out = own_folders(settings, statistics_)};
    options.poll = poll;
    options.literal = from_list_;
    std::multimap<std::string, std::string> errors;
    options.on_bad = [&](const std::string& name, const InputError& error) {
      errors.emplace(name, error.what());
    };
    Found found = search(names_, options);
    look_up_remote(found.sources);
    for (const std::string& note : found.notes) statistics_.add_warning(note);
    drop_own_class_folders(found);
    const std::vector<Found::Input> ranges = found.inputs;
    name_sources(found, !errors.empty());

    std::vector<InputRow> rows;
    SidecarColumns sidecars;
    for (const auto& [name, wanted] : requests_) {
      for (auto [error, end] = errors.equal_range(names_[name]); error != end; ++error)
        skip(wanted.origin, error->second);
      for (std::size_t i = name == 0 ? 0 : ranges[name - 1].end; i < ranges[name].end; ++i) {
        if (std::cmp_not_equal(i % curation_.shards, curation_.shard)) continue;
        if (curation_.scans() && !is_utf8(found.sources[i].name)) {
          skip(wanted.origin,
               found.sources[i].name + ": its name is not UTF-8, which JSON needs; rename it");
          continue;
        }
        InputRow& row = rows.emplace_back(wanted);
        row.source = found.sources[i];
        if (row.found_label.number < 0) row.found_label = found.labels[i];
        row.source.excerpt = wanted.source.excerpt;
        try {
          if (curation_.scans()) sidecars.add_to(row);
        } catch (const InputError& error) {
          rows.pop_back();
          skip(wanted.origin, error.what());
        }
      }
    }
    // The rest are of files in folders.
    for (const std::string& name : names_) errors.erase(name);
    for (const auto& error : errors) skip("", error.second);
    if (rows.empty() && !first_error_.empty()) throw InputError(first_error_);
    return {std::move(rows), std::move(found.class_folders)};
  }

 private:
  struct Request {
    std::size_t name;  ///< Its place in `names_`.
    InputRow row{};
  };
  /// The names of one input.
  struct Group {
    std::optional<fs::path> root;  ///< Of a list.
    std::size_t end;
  };

  void skip(const std::string& origin, const std::string& cause) {
    const std::string message = without_secrets(origin.empty() ? cause : origin + ": " + cause);
    if (!curation_.run.keep_going) throw InputError(message);
    statistics_.add_skipped(message);
    if (first_error_.empty()) first_error_ = message;
  }

  /// A folder that the job writes into is no empty class, or a second run would have one more.
  void drop_own_class_folders(Found& found) const {
    if (found.class_folders.empty()) return;
    const auto whole = [](const fs::path& path) {
      std::error_code ignored;
      return fs::weakly_canonical(fs::absolute(path.empty() ? "." : path), ignored);
    };
    const RunOptions& run = curation_.run;
    std::vector<fs::path> written;
    for (const std::string& own : {run.output, run.report, run.index_cache,
                                   curation_.options.manifest, curation_.options.contact_sheet}) {
      if (!own.empty()) written.push_back(whole(own));
    }
    for (std::size_t i = 0; i < found.inputs.size(); ++i) {
      if (from_list_[i] || is_url(names_[i])) continue;
      const fs::path root = whole(found.inputs[i].root);
      for (const fs::path& own : written) {
        const fs::path way = own.lexically_relative(root);
        if (!way.empty()) std::erase(found.class_folders, way.begin()->native());
      }
    }
  }

  /// Gives them the names that they have in a plain run, in which a list is one input.
  void name_sources(Found& found, bool some_failed) const {
    std::vector<Found::Input> inputs;
    for (const auto& [root, end] : groups_) {
      if (end > 0)
        inputs.push_back({root.value_or(found.inputs[end - 1].root), found.inputs[end - 1].end});
    }
    found.inputs = std::move(inputs);
    name_outputs(found);
    for (Source& source : found.sources)
      source.one_of_several = found.sources.size() > 1 || some_failed;
    if (curation_.name_template.empty()) mirror_tree(curation_.files, found.sources);
  }

  const Curation& curation_;
  Statistics& statistics_;
  std::vector<std::string> names_;
  std::vector<bool> from_list_;  ///< For each of those.
  std::vector<Request> requests_;
  std::vector<Group> groups_;
  std::string first_error_;
};

}  // namespace

FoundRows find_rows(const Curation& curation, Statistics& statistics, const Poll& poll) {
  const std::vector<std::string>& inputs = curation.run.inputs;
  const std::string clips = admit_url(curation.options.clips);
  RowFinder finder(curation, statistics);
  std::error_code missing;
  if (clips.empty()) {
    for (const std::string& input : inputs) finder.add_input(input);
  } else if (inputs.empty() ||
             (inputs.size() == 1 && (is_url(inputs[0]) || fs::is_directory(inputs[0], missing)))) {
    finder.add_list(clips, inputs.empty() ? fs::path(clips).parent_path() : fs::path(inputs[0]));
  } else {
    throw UsageError(
        "--clips names the videos, so the only other input can be the folder of those");
  }
  FoundRows found = finder.find(poll);
  label_by_folders(found.rows);
  return found;
}

}  // namespace reelfeed
