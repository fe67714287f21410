// The work that the dispatcher hands out, and what comes back. Both are plain data.
#pragma once
#include <exception>
#include <optional>

#include "core/trace.hpp"
#include "input/sources.hpp"
#include "reelfeed/report.hpp"
#include "run/fingerprint.hpp"
#include "sink/video_settings.hpp"

namespace reelfeed {

/// Where a task's frames go. The output's format says which fields are used.
struct Address {
  std::string staging;  ///< The folder to write in until a file is whole.
  std::string folder;
  std::string name;
  bool numbered = false;
  bool replace = false;
  Size size;                ///< Of every frame, in a raw stream or a video.
  std::int64_t offset = 0;  ///< Of the first frame in a raw stream, in bytes.
  VideoSettings video;
  /// How many frames of a video each of the task's frames becomes. Empty if that is always one.
  std::vector<std::int64_t> repeats{};
};

/// Either a source to index, or spans to turn into output.
struct Task {
  std::int64_t id = 0;
  Source source;
  std::vector<Span> spans;
  Address address;
  int threads = 1;  ///< For its codecs; more than 1 only in a job with fewer tasks than cores.
  std::int64_t frames_after = 0;  ///< About how many the job has yet to hand out.

  bool is_indexing() const { return spans.empty(); }
  std::int64_t frames() const;
};

/// An exception as data.
struct Fault {
  enum class Kind : int { other, usage, input, output, device, cancelled };

  /// Describes the exception that is being handled.
  static Fault current() { return of(std::current_exception()); }
  static Fault of(const std::exception_ptr& failure);
  [[noreturn]] void raise() const;
  /// Whether it concerns only one input, so that `--keep-going` can go on.
  bool is_local() const { return kind == Kind::input || kind == Kind::usage; }

  Kind kind = Kind::other;
  std::string message;
};

struct Result {
  std::int64_t task = 0;
  std::optional<Fault> fault;
  std::optional<Index> index;
  std::int64_t frames = 0;
  std::vector<std::string> skipped;
  std::vector<DecoderUse> decoders;
  StageTimes stages{};
  int thread = 0;
  double seconds = 0;
  std::vector<Fingerprint> written;  ///< Of each image, by its index in the task.
};

/// A process that does tasks.
struct Worker {
  int rank = 0;
  std::string host;
  std::string device;
  int threads = 0;
  int cores = 0;
  std::string note;  ///< Something about its device that the user should know.
};

}  // namespace reelfeed
