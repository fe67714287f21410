#include "input/search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <system_error>
#include <utility>

#include "core/text.hpp"
#include "input/list.hpp"
#include "input/tar_videos.hpp"
#include "input/tree.hpp"
#include "input/working_folder.hpp"
#include "io/folder.hpp"
#include "io/list_file.hpp"
#include "io/name_pattern.hpp"
#include "media/image_file.hpp"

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

/// The names in a list are relative to the list or, if they are not there, to the working folder.
class ListBase {
 public:
  /// Unless `each` is set, the first few rows decide for all, provided that they agree.
  ListBase(const WorkingFolder& here, fs::path folder, std::span<const ListRow> rows, bool each)
      : here_(here), folder_(std::move(folder)), each_(each) {
    constexpr std::size_t kRowsToSample = 16;
    bool beside = false;
    bool elsewhere = false;
    for (const ListRow& row : rows.first(std::min(rows.size(), kRowsToSample))) {
      if (fs::path(row.path).is_absolute()) continue;
      here_.has(folder_ / row.path) ? beside = true : elsewhere |= here_.has(row.path);
    }
    each_ |= beside && elsewhere;
    if (elsewhere && !each_) folder_.clear();
  }

  std::string resolve(const std::string& name) const {
    const fs::path beside = folder_ / name;
    return !each_ || here_.has(beside) ? beside.string() : name;
  }

 private:
  const WorkingFolder& here_;
  fs::path folder_;
  bool each_;
};

class Searcher {
 public:
  explicit Searcher(const SearchOptions& options)
      : options_(options),
        for_run_(options.client == SearchFor::run),
        here_(options.working_folder) {}

  Found search(const std::vector<std::string>& inputs) && {
    for (const std::string& input : inputs) {
      root_ = fs::path(input).parent_path();
      for_run_ ? attempt(input, [&] { add_input(input); }) : add_input(input);
      found_.inputs.push_back({for_run_ ? root_ : "", found_.sources.size()});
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

  void add_input(const std::string& input) {
    std::error_code error;
    if (input.starts_with('@') && !is_video_name(input) && !here_.has(input)) {
      return add_list(input.substr(1));
    }
    if (is_one_of(extension_of(input), " .txt .csv .tsv ") &&
        !fs::is_directory(here_.locate(input), error)) {
      return add_list(input);
    }
    if (add(input)) root_ = input;
  }

  /// Returns whether it is a folder or a tar file.
  bool add(const std::string& name) {
    if (options_.poll && found_.sources.size() % 256 == 0) options_.poll();
    if (const auto member = here_.split_member(name)) {
      attempt_unless_run(name, [&] { push_member(tar_of(member->first).named(member->second)); });
      return false;
    }
    const auto pattern = name.find('%') == std::string::npos
                             ? std::nullopt
                             : NamePattern::parse(fs::path(name).filename().string());
    std::error_code error;
    const bool trusted = !for_run_ && !pattern && is_video_name(name);
    const fs::file_type type =
        trusted ? fs::file_type::regular : fs::status(here_.locate(name), error).type();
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
    std::vector<TarVideos::Video> videos = TarVideos(file, here_.extent()).all(filter_);
    for (TarVideos::Video& video : videos) {
      Label& label = video.label;
      if (label.from == Label::From::tar_folder && top_folder && !top_folder->empty()) {
        label.text = *top_folder;
      }
      const bool nested = top_folder || video.name.rfind('/') > file.size();
      push_member(std::move(video));
      found_.sources.back().nested = nested;
    }
  }

  /// Images are frames only in a tree without videos, as videos often have thumbnails.
  void add_folder(const fs::path& folder) {
    Tree tree = walk_tree(folder, here_, options_, filter_);
    const std::size_t before = found_.sources.size();
    for (Tree::Item& file : tree.files) {
      if (extension_of(file.path) == ".tar") {
        attempt(file.path, [&] { add_tar(file.path, &file.top_folder); });
      } else {
        push({.name = std::move(file.path), .nested = !file.top_folder.empty()},
             {file.top_folder, Label::From::folder});
      }
    }
    const std::size_t videos = found_.sources.size() - before;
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
    if (found_.sources.size() == before) {
      throw InputError(folder, "the folder holds no videos or images");
    }
    found_.class_folders.insert(found_.class_folders.end(), tree.top_folders.begin(),
                                tree.top_folders.end());
  }

  void add_list(const std::string& list) {
    const fs::path folder = fs::path(list).parent_path();
    const auto is_listed = [&](const std::string& name) {
      return !name.empty() && (here_.has(folder / name) || here_.has(name));
    };
    const std::vector<ListRow> rows =
        parse_rows(list, read_text_file(list, here_.extent()),
                   {options_.list_in_frames, options_.needs_labels, is_listed});
    const bool labelled = std::ranges::any_of(rows, [&](const ListRow& row) {
      return row.error.empty() && !is_missing_label(row.label, options_.classes);
    });
    const ListBase base(here_, folder, rows, for_run_);
    const auto shared_name = std::make_shared<const std::string>(list);
    for (const ListRow& row : rows) {
      const auto where = [&] { return fmt::format("{}, line {}", list, row.line); };
      const std::size_t first = found_.sources.size();
      try {
        check_row(row, labelled);
        add(base.resolve(row.path));
      } catch (const InputError& error) {
        attempt(where(), [&] { throw InputError(where(), error.what()); });
      }
      for (std::size_t i = first; i < found_.sources.size(); ++i) {
        found_.sources[i].excerpt = row.excerpt;
        if (labelled) found_.labels[i] = {row.label, Label::From::list, row.line, shared_name};
      }
    }
    root_ = folder;
  }

  void check_row(const ListRow& row, bool labelled) const {
    if (!row.error.empty()) throw InputError(row.error);
    if (for_run_ && !is_whole(row.excerpt)) {
      throw InputError(row.path,
                       "only a Loader takes a start or end from a list; leave those columns out, "
                       "and use --start and --end");
    }
    if (!options_.needs_labels || !labelled || !is_missing_label(row.label, options_.classes))
      return;
    throw InputError(
        row.label.empty()
            ? "only some of the lines have a label; give this one its label, or -1"
            : fmt::format("the label '{}' stands for a missing one; give the label or -1, or name "
                          "it in classes=",
                          row.label));
  }

  const TarVideos& tar_of(const std::string& file) {
    return tar_files_.try_emplace(file, file, here_.extent()).first->second;
  }

  void push_member(TarVideos::Video video) {
    push({.name = std::move(video.name), .extent = std::move(video.extent)},
         std::move(video.label));
  }

  void push(Source source, Label label = {}) {
    source.extent.folder = here_.extent().folder;
    found_.sources.push_back(std::move(source));
    found_.labels.push_back(std::move(label));
    after_image_ = false;
  }

  const SearchOptions& options_;
  const bool for_run_;
  const WorkingFolder here_;
  VideoFilter filter_;
  std::map<std::string, TarVideos> tar_files_;  ///< Those whose members are named one by one.
  fs::path root_;                               ///< Of the input that is being added.
  bool after_image_ = false;                    ///< Whether another image joins the last source.
  Found found_;
};

}  // namespace

Found search(const std::vector<std::string>& inputs, const SearchOptions& options) {
  return Searcher(options).search(inputs);
}

}  // namespace reelfeed
