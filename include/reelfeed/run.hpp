#pragma once
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "reelfeed/error.hpp"
#include "reelfeed/report.hpp"
#include "reelfeed/selection.hpp"

namespace reelfeed {

/// What to do about outputs that are already there.
enum class Existing {
  refuse,
  overwrite,
  resume,       ///< Finish the same job, by its journal; start it if there is none.
  replace_own,  ///< Remove what a `classic` run wrote under the same names; refuse for the rest.
};

/// The flags of `reelfeed run`; docs/processing.md has their full meaning. One that is
/// set but does not apply to the output or the inputs is a UsageError.
struct RunOptions {
  /// Videos, images, patterns, folders, tar files or lists, as in docs/inputs.md.
  std::vector<std::string> inputs{};
  /// A folder, a pattern like `out/%06d.png`, one image, a video, or `-` for standard output.
  /// `{path}` stands for each input's path below the folder that was given, and `{name}` for its
  /// name.
  std::string output{};
  std::string ops{};  ///< As in "resize=256,crop=224x224,invert".
  Selection selection{};
  std::string input_colorspace{};  ///< "bt601", "bt709" or "bt2020", whatever the tags say.

  std::optional<int> quality{};  ///< Of JPEG output; 90 by default.
  std::string codec{};           ///< Of video output, as are the next two.
  std::optional<double> crf{};
  std::string preset{};
  std::optional<double> rate{};  ///< Frames a second of image sequences; 30 by default.

  std::string device = "auto";   ///< Or "cpu", "cuda", "cuda:N".
  std::string decoder = "auto";  ///< Or "nvdec", "cpu", "hybrid".
  int threads = 0;               ///< 0 takes what the machine has.
  std::size_t memory_bytes = 0;  ///< The budget for frames in flight; 0 is half the memory.

  Existing existing = Existing::refuse;
  bool keep_going = false;    ///< Skip what cannot be read, and list it in the report.
  std::string report{};       ///< A file to write the report to, as JSON.
  double lease_seconds = 60;  ///< On a cluster, how long a rank may show no progress.

  int stream = 0;  ///< Which video stream of each input, not counting cover art.
  /// Decode on the CPU all codecs in which the GPU reports no damage: all but H.264 and HEVC.
  bool strict = false;
  /// Bits a sample: 8 or 16 for PNG, and 8 or 10 for a video. 0 gives 8, except that a lossless or
  /// intermediate codec keeps the source's depth.
  int depth = 0;
  /// PQ and HLG become BT.709, except in a video of more than 8 bits; "keep" gives their code
  /// values.
  std::string hdr = "tonemap";
  std::string index_cache{};  ///< A folder that keeps indexes for later runs.
  /// Lets a later run with `Existing::replace_own` remove what this run writes.
  /// `Existing::replace_own` implies it.
  bool classic = false;
  /// Makes `output` and `report` absolute at the start, so that the working folder may change.
  /// Without it, messages name them as they were given.
  bool absolute_paths = true;
  /// A video has a key frame at every multiple of this many frames, and no other. By default there
  /// is one about every 250 frames, and the encoder may add more at scene cuts.
  std::optional<int> gop{};
  bool audio = true;  ///< Whether a video gets the source's sound.
};

struct Progress {
  std::int64_t frames = 0;  ///< Done by this run so far.
  std::int64_t total = 0;   ///< To do; an estimate until all inputs are indexed, and 0 at first.
  double seconds = 0;
};

/// Both are called on the thread that started the run.
struct RunObserver {
  /// Called about 20 times a second. Returning false stops the run, which then throws Cancelled.
  std::function<bool(const Progress&)> on_progress{};
  std::function<void(const TaskRecord&)> on_task{};
};

/// Decodes the inputs, applies the operations and writes the output. Throws a subclass of Error.
///
/// However it ends, every file under its final name is whole, and `Existing::resume` finishes the
/// job. Threads: runs with different outputs may go on at the same time. Frames of two jobs never
/// share a pattern: the second job is refused.
RunReport run(const RunOptions& options, const RunObserver& observer = {});

}  // namespace reelfeed
