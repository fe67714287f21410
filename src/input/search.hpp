// Expands names, folders, lists and tar files into sources.
#pragma once
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "input/labels.hpp"
#include "input/sources.hpp"
#include "input/tar_videos.hpp"
#include "reelfeed/error.hpp"
#include "reelfeed/frame_options.hpp"

namespace reelfeed {

struct List;

/// What the inputs say of a source, besides where it is.
struct Origin {
  Label label{};
  std::shared_ptr<const List> list{};  ///< The list that names it, if one does.
  int line = 0;
  std::span<const Sidecar> sidecars{};
};

enum class SearchFor : std::uint8_t {
  /// Every name is looked up. Images that follow each other are one sequence, and a list must not
  /// give times.
  run,
  /// A name that ends like a video's is not looked up, as there may be millions. Each image that is
  /// named is a source of its own.
  load,
};

struct SearchOptions {
  SearchFor client = SearchFor::run;
  bool list_in_frames = false;
  bool needs_labels = false;  ///< If so, a list must give one on all of its lines or on none.
  bool takes_image_samples = false;  ///< See TarVideos::all().
  std::span<const std::string> classes{};
  std::string working_folder{};  ///< Empty means the present one.
  /// For a run: which of the inputs are rows of a list, and so are no patterns or lists themselves.
  std::vector<bool> literal{};
  std::span<const std::string> url_prefixes{};  ///< Under which a list may name URLs.
  LeaveOut leave_out{};
  Poll poll{};
  /// Is called for a bad line, tar file or subfolder and, for a run, for any bad input. It is
  /// called inside the catch block, and may throw. Without it, the error is rethrown.
  std::function<void(const std::string& name, const InputError&)> on_bad{};
  /// For a load: gets each source in place of Found::sources, as there may be millions.
  std::function<void(Source&, const Origin&)> take{};
};

struct Found {
  struct Input {
    /// The folder or tar file that it is, or the folder that holds it.
    std::filesystem::path root;
    std::size_t end = 0;  ///< One past its last source.
  };

  std::vector<Source> sources;
  std::vector<Label> labels;  ///< Of those.
  std::vector<Input> inputs;
  std::vector<std::string> class_folders;  ///< Empty ones too.
  /// By number, those of the rows that a manifest has dropped.
  std::map<std::int64_t, std::string> dropped_classes;
  std::vector<std::string> notes;  ///< What was left out.
};

/// Whether a name is the URL of a prefix. If its form does not tell, it is one unless an object has
/// that name.
bool is_remote_folder(const std::string& url);

/// Throws InputError.
Found search(const std::vector<std::string>& inputs, const SearchOptions& options);

}  // namespace reelfeed
