// What `run`, `probe`, `Video` and `Loader` read. docs/inputs.md has the rules.
#pragma once
#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "core/cancel_token.hpp"
#include "core/span.hpp"
#include "input/file_kind.hpp"
#include "plan/clips.hpp"
#include "reelfeed/frame_options.hpp"

namespace reelfeed {

/// Frames a second of image inputs, without `--rate`.
inline constexpr double kUsualImageRate = 30;

/// One video, or one sequence of images.
struct Source {
  /// The video's path, or what stands for the images. In a tar file, that file's path and then the
  /// member's.
  std::string name;
  std::vector<std::string> images{};  ///< Empty for a video.
  std::string label{};                ///< A name for its output that no other source has.
  bool one_of_several = false;        ///< Counting the inputs that were skipped.
  /// Its path below the folder, list or tar file that was given, without its extension. No other
  /// source has the same. It is never empty or absolute, and has no `..`.
  std::string relative_path{};
  bool nested = false;  ///< It was found below the top of a folder or tar file.
  Extent extent{};      ///< Where a member of a tar file lies, and the folder of a relative name.
  Excerpt excerpt{};    ///< The start and end that a list gives it.
  std::int64_t class_number = -1;  ///< A loader's label for it, or -1.

  /// The files on disk that hold it.
  std::span<const std::string> files() const {
    if (!images.empty()) return images;
    return {extent.archive.empty() ? &name : &extent.archive, 1};
  }
};

template <typename Archive>
void serialize(Archive& stored, Source& value) {
  auto& [name, images, label, several, relative_path, nested, extent, excerpt, class_number] =
      value;
  stored(name, images, label, several, relative_path, nested, extent, excerpt.start, excerpt.end,
         class_number);
}

/// Is called before each subfolder of a given folder is searched. Returning true skips it.
using LeaveOut =
    std::function<bool(const std::filesystem::path& given, const std::filesystem::path& subfolder)>;

/// Asks for the versions of all remote sources at once, as a job needs each for its journal.
void look_up_remote(std::span<const Source> sources);

/// Expands the inputs of a run, and names their outputs. `notes` gets a line about the files that
/// were not taken for videos.
///
/// An input that is missing or holds nothing throws InputError or, given `skipped`, is listed
/// there.
std::vector<Source> find_sources(const std::vector<std::string>& inputs,
                                 std::vector<std::string>* skipped = nullptr,
                                 std::vector<std::string>* notes = nullptr,
                                 const LeaveOut& leave_out = {});

/// The one video that each name stands for: a file, a member of a tar file, a folder of images or a
/// pattern. Throws InputError if one stands for several.
std::vector<Source> find_each_source(const std::vector<std::string>& names, const Poll& poll = {},
                                     const std::string& working_folder = {});

inline Source find_source(const std::string& name, const Poll& poll = {}) {
  return find_each_source({name}, poll).front();
}

}  // namespace reelfeed
