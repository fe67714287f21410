#include "input/search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <system_error>
#include <utility>

#include "core/text.hpp"
#include "input/columns.hpp"
#include "input/list.hpp"
#include "input/list_base.hpp"
#include "input/patterns.hpp"
#include "input/tar_listings.hpp"
#include "input/tar_videos.hpp"
#include "input/tree.hpp"
#include "input/url_rule.hpp"
#include "input/working_folder.hpp"
#include "io/folder.hpp"
#include "io/list_file.hpp"
#include "io/name_pattern.hpp"
#include "io/remote.hpp"
#include "io/unavailable.hpp"
#include "io/url.hpp"
#include "media/image_file.hpp"
#include "reelfeed/table.hpp"
#include "reelfeed/wait_scope.hpp"

namespace reelfeed {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> files_matching(const WorkingFolder& here, const fs::path& path,
                                        const NamePattern& pattern) {
  std::error_code error;
  std::vector<std::string> files;
  for (const std::string& name : list_folder(here.locate(path.parent_path() / "."), error)) {
    if (name[0] != '.' && pattern.number(name)) files.push_back(path.parent_path() / name);
  }
  return files;
}

class Searcher {
 public:
  explicit Searcher(const SearchOptions& options)
      : options_(options),
        for_run_(options.client == SearchFor::run),
        here_(options.working_folder) {}

  Found search(const std::vector<std::string>& inputs) && {
    const WaitScope scope(options_.poll);
    for (const std::string& input : inputs) {
      if (input.find('{') == std::string::npos) tar_listings_.expect(input);
    }
    for (const std::string& given : inputs) {
      const std::string input = admit_url(given);
      root_ = fs::path(input).parent_path();
      if (!options_.literal.empty() && options_.literal[found_.inputs.size()]) {
        attempt(input, [&] { add(input); });
      } else {
        for_run_ ? attempt(input, [&] { add_input(given); }) : add_input(given);
      }
      found_.inputs.push_back({for_run_ ? root_ : "", count()});
    }
    filter_.report(found_.notes);
    return std::move(found_);
  }

 private:
  template <typename Step>
  void attempt(const std::string& name, Step step) {
    try {
      step();
    } catch (const InputError& error) {
      if (!options_.on_bad) throw;
      options_.on_bad(name, error);
    }
  }

  std::size_t count() const { return taken_ + found_.sources.size(); }

  void add_input(const std::string& given) {
    // Each name of a pattern gets the pattern's query.
    const std::string input = admit_url(given);
    const std::string_view query = split_url(given).query;
    std::vector<std::string> names = expand_pattern(input, options_.working_folder);
    if (names.size() == 1 && names[0] == input) return add_named(input);
    for (std::string& name : names) {
      if (!query.empty()) name = admit_url(fmt::format("{}?{}", name, query));
      tar_listings_.expect(name);
    }
    // As in a folder, "videos/*" means the videos there and not the notes beside them.
    const bool any_kind = input.ends_with('*');
    for (const std::string& name : names) {
      std::error_code error;
      if (any_kind && !is_tar_name(name) && !is_video_name(name) &&
          !fs::is_directory(here_.locate(name), error) && !filter_.takes(name, here_.extent())) {
        continue;
      }
      for_run_ ? attempt(name, [&] { add_named(name); }) : add_named(name);
    }
    root_ = fs::path(input.substr(0, input.find_first_of(kPatternMarks))).parent_path();
  }

  void add_named(const std::string& input) {
    if (input.starts_with('@') && !is_video_name(input) && !here_.has(input)) {
      return add_list(admit_url(input.substr(1)));
    }
    if (is_list_file(here_.locate(input))) return add_list(input);
    if (add(input)) root_ = input;
  }

  /// Returns whether it is a folder or a tar file.
  bool add(const std::string& name) {
    if (options_.poll && count() % 256 == 0) options_.poll();
    if (const auto member = here_.split_member(name)) {
      attempt_unless_run(name, [&] { push_member(tar_of(member->first).named(member->second)); });
      return false;
    }
    refuse_broken_url(name);
    // In a web address, "%20d" is a space and a letter.
    const bool remote = is_url(name);
    const bool plain = remote && (split_url(name).is_http() || !is_image_name(name));
    const auto pattern = plain || name.find('%') == std::string::npos
                             ? std::nullopt
                             : NamePattern::parse(fs::path(name).filename().string());
    std::error_code error;
    const bool trusted = !for_run_ && !pattern && is_video_name(name);
    const fs::file_type type =
        remote    ? (is_remote_folder(name) ? fs::file_type::directory : fs::file_type::regular)
        : trusted ? fs::file_type::regular
                  : fs::status(here_.locate(name), error).type();
    if (remote && pattern) error = std::make_error_code(std::errc::no_such_file_or_directory);
    if (type == fs::file_type::directory) {
      add_folder(name);
      return true;
    }
    if (is_tar_name(name)) {
      attempt_unless_run(name, [&] {
        const std::size_t before = found_.sources.size();
        add_tar(name, nullptr);
        if (for_run_ && found_.sources.size() == before) throw InputError(name, "holds no videos");
      });
      return true;
    }
    const auto files =
        error && pattern ? files_matching(here_, name, *pattern) : std::vector<std::string>();
    if (!files.empty() && is_image_name(files[0])) {
      push({.name = name, .images = files});
    } else if (!files.empty()) {
      for (const std::string& file : files) push({.name = file});
    } else if (error && (for_run_ || (pattern && !is_video_name(name)))) {
      throw InputError(name, pattern ? "no file matches this pattern" : error.message());
    } else {
      add_file(name);
    }
    return false;
  }

  /// A path type, or a column before it, makes a URL a file's name. Errors would print that whole.
  void refuse_broken_url(const std::string& name) const {
    const std::size_t scheme = std::min(name.find("http:/"), name.find("https:/"));
    if (scheme == std::string::npos || is_url(name) || here_.has(name)) return;
    throw InputError(name.substr(0, name.find('/', scheme) + 1) + "...",
                     "no such file; a URL must be text that starts with http:// or https://");
  }

  /// For a run, the caller handles errors for each whole input or line instead.
  template <typename Step>
  void attempt_unless_run(const std::string& name, Step step) {
    for_run_ ? step() : attempt(name, step);
  }

  void add_file(const std::string& file) {
    // By itself, a PNG file may be an animation.
    if (!is_image_name(file) || (!for_run_ && extension_of(file) == ".png")) {
      return push({.name = file});
    }
    if (after_image_) return found_.sources.back().images.push_back(file);
    push({.name = file, .images = {file}});
    after_image_ = for_run_;
  }

  /// `top_folder` is null unless the tar file was found in a folder.
  void add_tar(const std::string& file, const std::string* top_folder) {
    if (options_.poll) options_.poll();
    std::vector<TarVideos::Video> videos =
        tar_listings_.take(file, here_.extent()).all(filter_, options_.takes_image_samples);
    for (TarVideos::Video& video : videos) {
      Label& label = video.label;
      if (label.from == Label::From::tar_folder && top_folder && !top_folder->empty()) {
        label.text = *top_folder;
      }
      const bool nested = top_folder || video.name.rfind('/') > file.size();
      push_member(std::move(video), nested);
    }
  }

  /// Images are frames only in a tree without videos, as videos often have thumbnails.
  void add_folder(const fs::path& folder) {
    Tree tree = walk_tree(folder, here_, options_, filter_);
    for (const std::string& copy : tree.packed_copies) {
      found_.notes.push_back(fmt::format("left out {}, which holds packed copies", copy));
    }
    const std::size_t before = count();
    for (const Tree::Item& file : tree.files) tar_listings_.expect(file.path);
    for (Tree::Item& file : tree.files) {
      if (extension_of(file.path) == ".tar") {
        attempt(file.path, [&] { add_tar(file.path, &file.top_folder); });
      } else {
        push({.name = std::move(file.path), .nested = !file.top_folder.empty()},
             {file.top_folder, Label::From::folder});
      }
    }
    const std::size_t videos = count() - before;
    for (Tree::Item& item : tree.image_folders) {
      if (videos == 0) {
        if (item.top_folder.empty() && item.path != folder)
          std::erase(tree.top_folders, fs::path(item.path).filename());
        push({.name = item.path, .images = std::move(item.images), .nested = item.path != folder},
             {item.top_folder, Label::From::folder});
      } else if (for_run_ && item.path == folder && item.images.size() > 3 * videos) {
        const std::string video = fs::path(found_.sources[before].name).lexically_relative(folder);
        found_.sources.resize(before);
        found_.labels.resize(before);
        throw InputError(
            folder,
            fmt::format("the folder holds {} images, but also {}; name the files or a pattern",
                        item.images.size(), video));
      } else {
        filter_.leave_out(item.images[0], std::ssize(item.images));
      }
    }
    if (count() == before) {
      throw InputError(folder, "the folder holds no videos or images");
    }
    found_.class_folders.insert(found_.class_folders.end(), tree.top_folders.begin(),
                                tree.top_folders.end());
  }

  void add_list(const std::string& list) {
    const fs::path folder = fs::path(list).parent_path();
    const auto is_listed = [&](const std::string& name) {
      if (name.empty()) return false;
      if (is_url(name) || is_url(list)) return here_.has(join_name(folder, name));
      return here_.has(folder / name) || here_.has(name);
    };
    const auto rows = std::make_shared<const List>(
        List::parse(list, read_text_file(list, here_.extent()),
                    {options_.list_in_frames, options_.needs_labels, is_listed}));
    bool labelled = false;
    std::vector<std::string> first_names;
    for (std::int64_t i = 0; i < rows->table.rows(); ++i) {
      const bool samples = first_names.size() < ListBase::kNamesToSample;
      if (labelled && !samples) break;
      const ListRow row = rows->row(i);
      labelled |= row.error.empty() && !is_missing_label(row.label, options_.classes);
      if (samples) first_names.push_back(row.path);
    }
    const ListBase base(here_, folder, first_names, for_run_);
    const UrlRule urls(folder, options_.url_prefixes);
    const int label = rows->places[kLabelColumn];
    const bool has_numbers = options_.needs_labels && options_.classes.empty() && label >= 0 &&
                             rows->table.kinds[label] == Field::Kind::integer;
    std::int64_t dropped = 0;
    for (std::int64_t i = 0; i < rows->table.rows(); ++i) {
      const ListRow& row = listed_.emplace(Listed{rows, rows->row(i), labelled}).row;
      if (has_numbers && row.class_number >= 0 && row.label != std::to_string(row.class_number))
        throw InputError(list, kNumberedLabels);
      if (row.dropped) {
        ++dropped;
        if (row.class_number >= 0) found_.dropped_classes.emplace(row.class_number, row.label);
        continue;
      }
      try {
        check_row(row, labelled);
        const auto url = urls.resolve(row.path);
        add(url ? *url : base.resolve(row.path));
      } catch (const InputError& error) {
        const std::string place = fmt::format("{}, line {}", list, row.line);
        listed_.reset();
        attempt(place, [&] { throw_for_row(place, error); });
      }
    }
    listed_.reset();
    root_ = folder;
    if (dropped > 0) {
      found_.notes.push_back(
          fmt::format("left out {} of {} rows as dropped", dropped, rows->table.rows()));
    }
  }

  void check_row(const ListRow& row, bool labelled) const {
    if (!row.error.empty()) throw InputError(row.error);
    if (for_run_ && !is_whole(row.excerpt)) {
      throw InputError(row.path,
                       "only a Loader takes a start or end from a list; leave those columns out, "
                       "or give the list as --clips");
    }
    if (options_.needs_labels && labelled)
      check_label_is_there(row.label, options_.classes, "lines");
  }

  const TarVideos& tar_of(const std::string& file) {
    return tar_files_.try_emplace(file, file, here_.extent()).first->second;
  }

  void push_member(TarVideos::Video video, bool nested = false) {
    push({.name = std::move(video.name), .nested = nested, .extent = std::move(video.extent)},
         std::move(video.label), video.sidecars);
  }

  void push(Source source, Label label = {}, std::span<const Sidecar> sidecars = {}) {
    source.extent.folder = here_.extent().folder;
    after_image_ = false;
    Origin origin{.label = std::move(label), .sidecars = sidecars};
    if (listed_) {
      const ListRow& row = listed_->row;
      const bool other_rate = row.image_rate > 0 && !options_.list_in_frames;
      const double stretch = other_rate ? row.image_rate / kUsualImageRate : 1;
      source.excerpt = {row.excerpt.start * stretch, row.excerpt.end * stretch};
      origin.list = listed_->list;
      origin.line = row.line;
      const auto from = row.class_number < 0 ? Label::From::list : Label::From::numbered_name;
      if (listed_->labelled) origin.label = {row.label, from, row.class_number};
    }
    if (!options_.take) {
      found_.labels.push_back(std::move(origin.label));
      return found_.sources.push_back(std::move(source));
    }
    options_.take(source, origin);
    ++taken_;
  }

  /// The row of a list that is being added.
  struct Listed {
    std::shared_ptr<const List> list;
    ListRow row;
    bool labelled;
  };

  const SearchOptions& options_;
  const bool for_run_;
  const WorkingFolder here_;
  VideoFilter filter_;
  TarListings tar_listings_;
  std::map<std::string, TarVideos> tar_files_;  ///< Those whose members are named one by one.
  fs::path root_;                               ///< Of the input that is being added.
  bool after_image_ = false;                    ///< Whether another image joins the last source.
  std::optional<Listed> listed_;
  std::size_t taken_ = 0;  ///< The sources that `options_.take` got.
  Found found_;
};

}  // namespace

bool is_remote_folder(const std::string& url) {
  const UrlParts parts = split_url(url);
  if (parts.scheme.empty()) return false;
  if (parts.path.empty() || parts.path.ends_with('/')) return !has_query(url);
  return !parts.is_http() && !is_video_name(url) && !is_tar_name(url) && !is_image_name(url) &&
         current_version(url).size <= 0;
}

Found search(const std::vector<std::string>& inputs, const SearchOptions& options) {
  return Searcher(options).search(inputs);
}

}  // namespace reelfeed
