#include "input/tree.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <system_error>
#include <utility>

#include "core/text.hpp"
#include "input/set_index.hpp"
#include "io/folder.hpp"
#include "io/remote.hpp"
#include "io/url.hpp"
#include "media/image_file.hpp"

namespace reelfeed {
namespace {

namespace fs = std::filesystem;

using FolderId = std::pair<dev_t, ino_t>;

std::optional<FolderId> id_of(const fs::path& folder) {
  struct stat status {};
  if (is_url(folder.native()) || stat(folder.c_str(), &status) != 0) return std::nullopt;
  return FolderId(status.st_dev, status.st_ino);
}

class Walker {
 public:
  Walker(const WorkingFolder& here, const SearchOptions& options, VideoFilter& filter)
      : here_(here), options_(options), filter_(filter) {}

  Tree walk(const fs::path& root) && {
    root_ = root;
    parents_.push_back(id_of(here_.locate(root)));
    std::error_code error;
    if (is_url(root.native())) {
      remote_ = list_remote_folders();
    } else {
      for (fs::path up = fs::canonical(here_.locate(root), error); up.has_relative_path();) {
        up = up.parent_path();
        above_root_.push_back(id_of(up));
      }
    }
    list(root, "");
    std::set<fs::path> stems;
    for (std::size_t i = 0; !packed_sets_.empty() && i < tree_.files.size(); ++i)
      stems.insert(fs::path(tree_.files[i].path).replace_extension());
    for (const fs::path& set : packed_sets_) leave_out_if_copy(set, stems);
    std::erase_if(tree_.image_folders, [](const Tree::Item& item) { return item.images.empty(); });
    return std::move(tree_);
  }

 private:
  using Folders = std::map<std::string, std::vector<FolderEntry>>;

  /// In a key, a name may start with a slash, which would make a path absolute.
  std::string path_in(const std::string& folder, const std::string& name) const {
    if (!is_url(folder)) return fs::path(folder) / name;
    return folder == root_.native() && folder.ends_with('/') ? folder + name : folder + '/' + name;
  }

  /// One listing of all keys takes far fewer requests than one for each subfolder.
  Folders list_remote_folders() const {
    Folders folders;
    for (const std::string& key : list_remote(root_, true)) {
      std::string folder = root_;
      for (std::size_t at = 0, end = 0; end != std::string::npos; at = end + 1) {
        end = key.find('/', at + 1);  // A second slash in a row is a part of the name.
        const std::string name = key.substr(at, end - at);
        std::string path = path_in(folder, name);
        if (end == std::string::npos) {
          folders[folder].push_back({name, fs::file_type::regular});
        } else if (folders.try_emplace(path).second) {
          folders[folder].push_back({name, fs::file_type::directory});
        }
        folder = std::move(path);
      }
    }
    for (auto& each : folders) std::ranges::sort(each.second, natural_less, &FolderEntry::name);
    return folders;
  }

  void list(const fs::path& folder, const std::string& top_folder) {
    std::error_code error;
    const std::vector<FolderEntry> entries =
        remote_ ? std::move((*remote_)[folder]) : list_entries(here_.locate(folder), error);
    if (error) throw InputError(folder, error.message());
    const std::size_t own_images = tree_.image_folders.size();
    // A folder of frames is a video, so it is not its own class.
    tree_.image_folders.push_back({folder, parents_.size() > 2 ? top_folder : ""});
    for (auto [name, type] : entries) {
      if (options_.poll && ++count_ % 256 == 0) options_.poll();
      if (name == kSetIndexName && folder != root_) packed_sets_.push_back(folder);
      if (name[0] == '.' || name == "__MACOSX") continue;
      const std::string path = path_in(folder, name);
      const bool is_image = is_image_name(name);
      const bool is_media = is_video_name(name) || extension_of(name) == ".tar";
      if (type == fs::file_type::unknown && !is_image && !is_media) {
        type = fs::status(here_.locate(path), error).type();
      }
      if (type == fs::file_type::directory || error == std::errc::permission_denied) {
        enter(path, top_folder.empty() ? name : top_folder);
      } else if (is_image) {
        tree_.image_folders[own_images].images.push_back(path);
      } else if (!is_media && type != fs::file_type::regular) {
        filter_.leave_out(path);
      } else if (is_media || filter_.takes(path, here_.extent())) {
        tree_.files.push_back({path, top_folder});
      }
      error.clear();
    }
  }

  /// A set that was packed into a subfolder of its source would give each video twice, and a class.
  void leave_out_if_copy(const fs::path& set, const std::set<fs::path>& stems) {
    const std::string inside = set.native() + '/';
    const auto is_in_set = [&](const Tree::Item& item) { return item.path.starts_with(inside); };
    const auto is_copy = [&](const Tree::Item& item) {
      if (!is_in_set(item)) return false;
      fs::path source = path_in(set.parent_path(), item.path.substr(inside.size()));
      return stems.contains(source.replace_extension());
    };
    if (std::ranges::none_of(tree_.files, is_copy)) return;
    if (set.parent_path() / "" == root_ / "") std::erase(tree_.top_folders, set.filename());
    std::erase_if(tree_.files, is_in_set);
    tree_.packed_copies.push_back(set);
  }

  void enter(const std::string& folder, const std::string& top_folder) {
    const std::optional<FolderId> id = id_of(here_.locate(folder));
    if (id && std::ranges::count(parents_, id) + std::ranges::count(above_root_, id) > 0) return;
    if (options_.leave_out && options_.leave_out(root_, folder)) return;
    if (parents_.size() == 1) tree_.top_folders.push_back(top_folder);
    parents_.push_back(id);
    try {
      list(folder, top_folder);
    } catch (const InputError& error) {
      if (!options_.on_bad) throw;
      options_.on_bad(folder, error);
    }
    parents_.pop_back();
  }

  const WorkingFolder& here_;
  const SearchOptions& options_;
  VideoFilter& filter_;
  fs::path root_;
  std::optional<Folders> remote_;
  std::vector<std::optional<FolderId>> above_root_;
  std::vector<std::optional<FolderId>> parents_;  ///< From the root to the folder being listed.
  std::vector<fs::path> packed_sets_;             ///< Below the root.
  std::size_t count_ = 0;
  Tree tree_;
};

}  // namespace

Tree walk_tree(const fs::path& root, const WorkingFolder& here, const SearchOptions& options,
               VideoFilter& filter) {
  return Walker(here, options, filter).walk(root);
}

}  // namespace reelfeed
