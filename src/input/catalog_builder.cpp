// Fills a Catalog, from the videos that a search finds or from the caller's table.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <system_error>
#include <utility>

#include "core/text.hpp"
#include "input/catalog.hpp"
#include "input/labels.hpp"
#include "input/list.hpp"
#include "input/list_base.hpp"
#include "input/search.hpp"
#include "input/tar_videos.hpp"
#include "input/url_rule.hpp"
#include "input/working_folder.hpp"
#include "io/unavailable.hpp"
#include "io/url.hpp"
#include "reelfeed/store.hpp"
#include "reelfeed/wait_scope.hpp"

namespace reelfeed {
namespace {

using OnBad = std::function<void(const std::string&, const InputError&)>;

bool is_weight(double weight) { return std::isfinite(weight) && weight >= 0; }

/// Returns the number of rows.
std::size_t check_table_shape(const Table& table) {
  if (table.cameras.empty()) throw UsageError("a table needs a column of paths");
  const std::size_t rows = table.cameras[0].paths.size();
  const auto check = [&](std::string_view column, std::size_t size, bool optional = true) {
    if (size == rows || (optional && size == 0)) return;
    throw UsageError(fmt::format("the table has {} {} for {} rows", size, column, rows));
  };
  std::set<std::string_view> names;
  for (const Table::Camera& camera : table.cameras) {
    check("paths", camera.paths.size(), false);
    check("offsets", camera.offsets.size());
    if (!names.insert(camera.name).second || (camera.name.empty() && table.cameras.size() > 1)) {
      throw UsageError("each camera needs a name of its own");
    }
  }
  check("labels", table.labels.size());
  check("class numbers", table.class_numbers.size());
  check("starts", table.starts.size());
  check("ends", table.ends.size());
  check("weights", table.weights.size());
  check("lines", table.lines.size());
  check("flags for leaving out", table.left_out.size());
  if (!std::ranges::is_sorted(table.parts, {}, &Table::Part::first_row)) {
    throw UsageError("the parts of a table must be in the order of their rows");
  }
  return rows;
}

Label label_of(const Table& table, std::int64_t row) {
  const std::int64_t number =
      table.class_numbers.empty() || table.labels[row] == "-1" ? -1 : table.class_numbers[row];
  return {std::string(table.labels[row]),
          number < 0 ? Label::From::list : Label::From::numbered_name, number};
}

}  // namespace

class CatalogBuilder {
 public:
  CatalogBuilder(const LoaderOptions& options, const Poll& poll, const OnBad& on_bad)
      : options_(options), poll_(poll), on_bad_(on_bad), here_(options.working_folder) {
    catalog_.plain_extent_ = here_.extent();
  }

  Catalog build() && {
    options_.table ? take_table(*options_.table) : search_inputs();
    number_labels();
    if (!options_.clips.empty() && (!options_.table || catalog_.rows() > 0)) find_clip_files();
    if (catalog_.rows() == 0) {
      const std::string why = !first_error_.empty()    ? "; " + first_error_
                              : catalog_.notes.empty() ? ""
                                                       : "; " + catalog_.notes.back();
      throw UsageError("there are no videos to load" + why);
    }
    const std::vector<double>& weights = catalog_.weights;
    if (!weights.empty() && std::ranges::max(weights) == 0) throw UsageError("all weights are 0");
    return std::move(catalog_);
  }

 private:
  void search_inputs() {
    if (!options_.labels.empty() && options_.labels.size() != options_.inputs.size()) {
      throw UsageError(fmt::format("there are {} labels for {} files", options_.labels.size(),
                                   options_.inputs.size()));
    }
    catalog_.table_ = found_ = std::make_shared<Table>(Table{.cameras = {{}}});
    const auto is_index_cache = [&](const auto& /*given*/, const std::filesystem::path& folder) {
      std::error_code error;
      return !options_.index_cache.empty() &&
             std::filesystem::equivalent(here_.locate(folder), here_.locate(options_.index_cache),
                                         error);
    };
    const auto take = [&](Source& source, const Origin& origin) { add_found(source, origin); };
    Found found = search(options_.inputs, {.client = SearchFor::load,
                                           .list_in_frames = options_.list_in_frames,
                                           .needs_labels = options_.labels.empty(),
                                           .takes_image_samples = true,
                                           .classes = options_.classes,
                                           .working_folder = options_.working_folder,
                                           .url_prefixes = options_.url_prefixes,
                                           .leave_out = is_index_cache,
                                           .poll = poll_,
                                           .on_bad = on_bad_,
                                           .take = take});
    catalog_.notes = std::move(found.notes);
    class_folders_ = std::move(found.class_folders);
    for (const auto& [number, name] : found.dropped_classes)
      labels_.name_class({name, Label::From::numbered_name, number});
    const bool weight_by_input = options_.weights.size() == options_.inputs.size();
    for (std::size_t input = 0, row = 0; input < found.inputs.size(); ++input) {
      for (; row < found.inputs[input].end; ++row) {
        if (!options_.labels.empty()) catalog_.labels_[row] = given_label(input);
        if (weight_by_input) catalog_.weights.push_back(options_.weights[input]);
      }
    }
    if (!weight_by_input) catalog_.weights = options_.weights;
    check_given_weights();
  }

  void add_found(Source& source, const Origin& origin) {
    const std::int64_t row = catalog_.rows();
    found_->cameras[0].paths.push_back(source.name);
    catalog_.has_urls |= is_url(source.name);
    if (!is_whole(source.excerpt)) {
      found_->starts.resize(row + 1, 0);
      found_->ends.resize(row + 1, 0);
      found_->starts[row] = source.excerpt.start;
      found_->ends[row] = source.excerpt.end;
    }
    if (origin.list != last_list_) {
      last_list_ = origin.list;
      found_->parts.push_back({origin.list ? origin.list->file : "", row});
      if (origin.list && origin.list->has_header) catalog_.lists_[origin.list->file] = origin.list;
    }
    if (origin.list) {
      found_->lines.resize(row + 1, 0);
      found_->lines[row] = origin.line;
    }
    catalog_.labels_.push_back(options_.labels.empty() ? labels_.add(origin.label, row) : -1);
    keep_source(row, source, origin.sidecars);
  }

  /// Stores what the name alone does not say.
  void keep_source(std::size_t slot, Source& source, std::span<const Sidecar> sidecars) {
    const Extent& extent = source.extent;
    if (extent.archive.empty()) {
      if (!source.images.empty() || extent.version.size >= 0) {
        catalog_.whole_sources_[slot] = std::move(source);
      }
      return;
    }
    const auto archive = archive_numbers_.try_emplace(extent.archive, catalog_.archives_.size());
    if (archive.second) catalog_.archives_.push_back(extent);
    for (const auto& [name, offset, size] : sidecars) {
      const auto number = sidecar_numbers_.try_emplace(name, catalog_.sidecar_names_.size());
      if (number.second) catalog_.sidecar_names_.push_back(name);
      catalog_.sidecars_.push_back({number.first->second, offset, size});
    }
    catalog_.members_.push_back(
        {slot, archive.first->second, extent.offset, extent.size, catalog_.sidecars_.size()});
  }

  std::int64_t given_label(std::size_t place) const {
    const std::int64_t label = options_.labels[place];
    const std::int64_t classes = std::ssize(options_.classes);
    if (classes > 0 && (label < -1 || label >= classes)) {
      throw UsageError(fmt::format("labels has {}, but classes names only {}", label, classes));
    }
    return label;
  }

  void check_given_weights() const {
    const std::vector<double>& weights = options_.weights;
    if (!weights.empty() && std::ssize(catalog_.weights) != catalog_.rows()) {
      throw UsageError(fmt::format("there are {} weights for {} inputs with {} videos",
                                   weights.size(), options_.inputs.size(), catalog_.rows()));
    }
    if (const auto bad = std::ranges::find_if_not(weights, is_weight); bad != weights.end()) {
      throw UsageError(fmt::format("weight {} is {}; weights must be finite and not negative",
                                   bad - weights.begin(), *bad));
    }
  }

  void take_table(const Table& table) {
    const std::int64_t rows = static_cast<std::int64_t>(check_table_shape(table));
    if (!options_.inputs.empty() || !options_.weights.empty()) {
      throw UsageError("a table comes in place of inputs and their weights");
    }
    if (!options_.labels.empty() && std::ssize(options_.labels) != rows) {
      throw UsageError(
          fmt::format("there are {} labels for {} rows", options_.labels.size(), rows));
    }
    catalog_.table_ = options_.table;
    catalog_.has_callers_table_ = true;
    catalog_.beside_table_.resize(catalog_.slot(rows, 0));
    catalog_.labels_.reserve(rows);
    catalog_.kept_.reserve(rows);
    catalog_.weights.reserve(table.weights.size());
    for (const Table::Camera& camera : table.cameras) {
      if (!camera.name.empty()) catalog_.cameras.push_back(camera.name);
    }
    for (std::size_t i = 0; options_.labels.empty() && !labelled_ && i < table.labels.size(); ++i) {
      labelled_ = !is_missing_label(std::string(table.labels[i]), options_.classes);
    }
    std::optional<ListBase> base;
    std::vector<UrlRule> urls;  // For each camera.
    const Table::Part* part = nullptr;
    for (std::int64_t at = 0; at < rows; ++at) {
      if (poll_ && at % 256 == 0) poll_();
      if (!base || catalog_.part_of(at) != part) {
        part = catalog_.part_of(at);
        base.emplace(base_of(table, part, at));
        urls.clear();
        for (const Table::Camera& camera : table.cameras) {
          urls.emplace_back(std::filesystem::path(part ? part->file : "").parent_path(),
                            options_.url_prefixes, camera.prefix);
        }
      }
      if (labelled_ && !table.class_numbers.empty()) labels_.name_class(label_of(table, at));
      if (!table.left_out.empty() && table.left_out[at]) continue;
      try {
        add_table_row(table, at, *base, urls);
      } catch (const InputError& error) {
        report_row(at, error);
      }
    }
    if (catalog_.rows() == rows) catalog_.kept_ = std::vector<std::int64_t>();
    if (const auto count = std::count(table.left_out.begin(), table.left_out.end(), true)) {
      catalog_.notes.push_back(fmt::format("left out {} of {} rows as dropped", count, rows));
    }
  }

  ListBase base_of(const Table& table, const Table::Part* part, std::size_t first_row) const {
    std::vector<std::string> names;
    const TextColumn& paths = table.cameras[0].paths;
    const std::size_t end = std::min(paths.size(), first_row + ListBase::kNamesToSample);
    for (std::size_t at = first_row; part && at < end; ++at) {
      if (!paths[at].empty()) names.emplace_back(paths[at]);
    }
    return {here_, std::filesystem::path(part ? part->file : "").parent_path(), names, false};
  }

  void report_row(std::int64_t at, const InputError& cause) {
    const std::string where = catalog_.name_of_table_row(at);
    try {
      throw_for_row(where, cause);
    } catch (const InputError& error) {
      on_bad_(where, error);
      if (first_error_.empty()) first_error_ = error.what();
      if (!options_.clips.empty()) row_errors_[at] = error.what();
    }
  }

  void check_cells(const Table& table, std::int64_t at) const {
    if (const auto error = table.errors.find(at); error != table.errors.end()) {
      throw InputError(error->second);
    }
    for (const Table::Camera& camera : table.cameras) {
      const auto whose = [&] { return camera.name.empty() ? "" : " of '" + camera.name + "'"; };
      if (camera.paths[at].empty()) throw InputError("the path" + whose() + " is empty");
      if (camera.paths[at].find('\0') != std::string_view::npos) {
        throw InputError("the path" + whose() + " holds a null character");
      }
      if (!camera.offsets.empty() && !std::isfinite(camera.offsets[at])) {
        throw InputError(fmt::format("the offset{} is {}", whose(), camera.offsets[at]));
      }
    }
    check_excerpt({table.starts.empty() ? 0 : table.starts[at],  //
                   table.ends.empty() ? 0 : table.ends[at]});
    if (!table.weights.empty() && !is_weight(table.weights[at])) {
      throw InputError(fmt::format("the weight is {}; weights must be finite and not negative",
                                   table.weights[at]));
    }
    if (labelled_) check_label_is_there(std::string(table.labels[at]), options_.classes, "rows");
  }

  void add_table_row(const Table& table, std::int64_t at, const ListBase& base,
                     std::span<const UrlRule> urls) {
    check_cells(table, at);
    for (std::size_t camera = 0; camera < table.cameras.size(); ++camera) {
      const std::size_t slot = catalog_.slot(at, camera);
      const std::string path(table.cameras[camera].paths[at]);
      const auto url = urls[camera].resolve(path);
      const std::string name = url ? *url : base.resolve(path);
      catalog_.beside_table_[slot] = name != path && !is_url(trim(path));
      catalog_.has_urls |= url.has_value();
      // Such a URL is encoded, or has lost its query.
      if (url && name != path && (is_url(trim(path)) || name != base.resolve(path))) {
        catalog_.whole_sources_[slot] = {.name = name};
      }
      if (const auto member = here_.split_member(name)) {
        const auto& [file, member_name] = *member;
        TarVideos::Video video =
            tar_files_.try_emplace(file, file, here_.extent()).first->second.named(member_name);
        Source source{.name = name, .extent = std::move(video.extent)};
        keep_source(slot, source, video.sidecars);
      } else if (!is_video_name(name) && !(url && name.find('{') != std::string::npos)) {
        // The braces of a URL are not expanded, as that could lead out of its prefix.
        Source source = find_each_source({name}, {}, options_.working_folder).front();
        if (source.name == name) {
          keep_source(slot, source, {});
        } else {
          catalog_.whole_sources_[slot] = std::move(source);
        }
      }
    }
    const std::int64_t row = catalog_.rows();
    catalog_.kept_.push_back(at);
    catalog_.labels_.push_back(!options_.labels.empty() ? given_label(at)
                               : labelled_              ? labels_.add(label_of(table, at), row)
                                                        : -1);
    if (!table.weights.empty()) catalog_.weights.push_back(table.weights[at]);
  }

  /// Until now, a row that has no label from the options holds its label's place in `labels_`.
  void number_labels() {
    const auto where = [&](std::int64_t row, Label::From from) {
      return from == Label::From::list ? catalog_.row_name(row) : catalog_.name(row);
    };
    LabelNumbers numbers = labels_.number(options_.classes, class_folders_, where);
    catalog_.classes = std::move(numbers.classes);
    if (!options_.labels.empty()) return;
    std::vector<std::int64_t>& labels = catalog_.labels_;
    for (std::int64_t& label : labels) label = label < 0 ? -1 : numbers.of_place[label];
    const auto unlabelled = std::ranges::find(labels, -1);
    if (!numbers.any || unlabelled == labels.end()) return;
    catalog_.notes.push_back(fmt::format("{} of {} videos have no label and get -1, such as {}",
                                         std::ranges::count(labels, -1), labels.size(),
                                         catalog_.name(unlabelled - labels.begin())));
  }

  /// Finds the row of each clip. Videos that are not among the inputs yet are added.
  void find_clip_files() {
    const std::vector<ClipRequest>& clips = options_.clips;
    std::map<std::string, std::int64_t> places;
    std::map<std::int64_t, std::int64_t> twins;  // A later row of the table with the same video.
    const auto key = [](const std::filesystem::path& path) {
      return is_url(path.native()) ? admit_url(path) : path.lexically_normal().string();
    };
    if (std::ranges::any_of(clips, [](const ClipRequest& clip) { return !clip.path.empty(); })) {
      for (std::int64_t row = 0; row < catalog_.rows(); ++row) {
        const std::int64_t first = places.try_emplace(key(catalog_.name(row)), row).first->second;
        if (options_.table && first != row) twins.try_emplace(first, row);
      }
    }
    std::vector<std::string> added;
    std::vector<std::int64_t>& files = catalog_.clip_files;
    for (const ClipRequest& clip : clips) {
      // Clips of one file are usually adjacent.
      if (!clip.path.empty() && &clip != clips.data() && (&clip - 1)->path == clip.path) {
        files.push_back(files.back());
        continue;
      }
      if (const auto error = row_errors_.find(clip.file);
          clip.path.empty() && error != row_errors_.end()) {
        catalog_.skipped_clips[std::ssize(files)] = error->second;
        files.push_back(0);
        continue;
      }
      const std::int64_t count = catalog_.rows() + std::ssize(added);
      const std::int64_t file = clip.path.empty()
                                    ? row_of_number(clip.file)
                                    : places.try_emplace(key(clip.path), count).first->second;
      if (!clip.path.empty() && file == count) {
        if (options_.table) {
          throw UsageError(
              fmt::format("a clip is of {}, which no usable row names", admit_url(clip.path)));
        }
        added.push_back(clip.path);
      } else if (file < 0 || file >= count) {
        throw UsageError(fmt::format("a clip is of file {}, but there are {}", file, count));
      }
      if (const auto twin = twins.find(file); !clip.path.empty() && twin != twins.end()) {
        throw UsageError(fmt::format("a clip is of {}, which rows {} and {} name; give its row",
                                     admit_url(clip.path), catalog_.table_row(file),
                                     catalog_.table_row(twin->second)));
      }
      files.push_back(file);
    }
    for (Source& source : find_each_source(added, poll_, options_.working_folder)) {
      add_found(source, {});
      catalog_.labels_.back() = -1;
      if (!catalog_.weights.empty()) catalog_.weights.push_back(1);
    }
  }

  /// A clip gives its row in the table, so a row that was skipped does not shift the later ones.
  std::int64_t row_of_number(std::int64_t number) const {
    const std::vector<std::int64_t>& kept = catalog_.kept_;
    if (kept.empty()) return number;
    const auto found = std::ranges::lower_bound(kept, number);
    if (found != kept.end() && *found == number) return found - kept.begin();
    throw UsageError(fmt::format("a clip is of row {}, which is missing or was dropped", number));
  }

  const LoaderOptions& options_;
  const Poll& poll_;
  const OnBad& on_bad_;
  const WorkingFolder here_;
  Catalog catalog_;
  LabelSet labels_;
  std::vector<std::string> class_folders_;
  std::map<std::string, std::size_t> archive_numbers_;
  std::map<std::string, std::size_t> sidecar_numbers_;

  std::shared_ptr<Table> found_;  ///< The catalog's own table, if the options have none.
  std::shared_ptr<const List> last_list_;

  bool labelled_ = false;  ///< Whether any row of the options' table has a label.
  std::map<std::string, TarVideos> tar_files_;
  std::string first_error_;
  std::map<std::int64_t, std::string> row_errors_;  ///< Only where clips may name those rows.
};

Catalog make_catalog(const LoaderOptions& options, const Poll& poll, const OnBad& on_bad) {
  const WaitScope scope(poll);
  return CatalogBuilder(options, poll, on_bad).build();
}

}  // namespace reelfeed
