#pragma once
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/span.hpp"
#include "ops/op.hpp"
#include "reelfeed/run.hpp"
#include "run/output_spec.hpp"
#include "runtime/decode_options.hpp"

namespace reelfeed {

class CustomOutput;
class FrameFunction;
class Statistics;

/// What `pack` asks of a run beyond its options.
struct Packing {
  /// Each video gets square pixels and even sides, of which the shorter is at most this long.
  int size = 0;
  std::string x264_parameters;
};

/// For a job whose sources are parts of files, so that several may be of the same file. Each
/// function takes the number of a source.
struct Excerpts {
  /// What tells the source from other parts of its file, for the journal.
  std::function<std::string(int)> identity;
  /// Where it was asked for, as in "cuts.csv, line 3", or nothing. Its errors begin with that.
  std::function<std::string(int)> origin;
  /// Stands in for the selection of the options. It may throw InputError.
  std::function<Selection(int, const Index&)> select;
  /// Is told of a source that `--keep-going` leaves unfinished.
  std::function<void(int)> on_skipped;
  bool are_clips = false;  ///< They are cut from their files, which are not just taken whole.
};

/// RunOptions, checked and parsed.
struct Settings : DecodeOptions {
  /// Throws UsageError. Touches no file but to see whether the output is a folder.
  explicit Settings(const RunOptions& given) : Settings(given, OutputSpec::parse(given.output)) {}
  /// `spec` stands in for the options' output, which then only appears in messages.
  Settings(RunOptions given, OutputSpec spec);

  /// Whether the frames' times bear on the output.
  bool uses_times() const;

  RunOptions options;
  OutputSpec output;
  std::filesystem::path report;  ///< Where to write it, or empty.
  std::vector<Op> ops;
  Ratio image_rate;
  int quality = 90;                   ///< For JPEG output.
  std::string encoder;                ///< For video output.
  FrameFunction* function = nullptr;  ///< The caller's own operation, if any.
  std::string function_name;
  int shard = 0;  ///< Of the inputs, every `shards`-th from this one on is done.
  int shards = 1;
  std::optional<Packing> packing;
  /// If set, it stands in for the search of the inputs. The process that has the Job calls it once.
  std::function<std::vector<Source>(Statistics&)> find_sources;
  std::optional<Excerpts> excerpts;               ///< Only the process that has the Job needs them.
  std::shared_ptr<const CustomOutput> custom;     ///< For OutputFormat::custom.
  std::map<std::string, std::string> more_flags;  ///< Of a client, which shape the output too.
};

/// On a cluster, each rank makes its own Settings, and only the master reports what that throws.
using MakeSettings = std::function<Settings()>;

}  // namespace reelfeed
