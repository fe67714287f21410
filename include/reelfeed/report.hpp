#pragma once
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace reelfeed {

/// A run of one input's frames that one thread processed.
struct TaskRecord {
  std::string input;
  std::int64_t first_frame = 0;
  std::int64_t frames = 0;
  int rank = 0;
  int thread = 0;
  std::string host;
  std::string device;
  double start_seconds = 0;  ///< Since the run began.
  double seconds = 0;
};

struct DecoderUse {
  std::string input;
  std::string decoder;  ///< "nvdec", "nvjpeg" or "cpu".
  std::string reason;
  std::int64_t frames = 0;
};

struct StageTime {
  std::string name;
  double seconds = 0;  ///< Summed over all threads.
};

struct RunReport {
  std::int64_t frames = 0;          ///< Written by this run.
  std::int64_t resumed_frames = 0;  ///< Already written by an earlier run.
  double seconds = 0;
  /// Frames a second over the last 80% of the frames; not for a short run, or on a cluster.
  std::optional<double> steady_rate;
  std::string device;
  int ranks = 1;
  int threads = 0;  ///< Over all ranks.
  int shard = 0;    ///< The run took every `shards`-th input, starting at this one.
  int shards = 1;
  std::vector<StageTime> stages;
  std::string slowest_stage;
  std::vector<DecoderUse> decoders;
  std::vector<std::string> skipped;  ///< With `keep_going`: each names the file and the cause.
  std::vector<std::string> notes;    ///< Things done that the caller may not expect.
  /// Those of `notes` that tell of something lost or left out. The JSON has them only as notes.
  std::vector<std::string> warnings;
  std::vector<TaskRecord> tasks;
  double cpu_seconds = 0;             ///< Of this process; on a cluster, the master's.
  std::size_t peak_host_bytes = 0;    ///< On a cluster, this and the next are of the largest rank.
  std::size_t peak_device_bytes = 0;  ///< By how much the GPU's free memory fell during the run.

  double rate() const { return seconds > 0 ? static_cast<double>(frames) / seconds : 0; }

  std::string to_json() const;
  /// Reads what any release's to_json() wrote. Throws InputError.
  static RunReport from_json(const std::string& text);
};

}  // namespace reelfeed
