#pragma once
#include <functional>

#include "run/settings.hpp"
#include "run/task.hpp"

namespace reelfeed {

class OutputFolder;

/// One indexed source and the frames wanted from it.
struct SourcePlan {
  int number = 0;
  std::shared_ptr<const Index> index;
  std::vector<std::int64_t> frames;
  Size size;              ///< Of its first frame after the operations.
  Selection selection{};  ///< That gave `frames`.
  /// Set by OutputPlan::begin():
  std::vector<bool> done{};  ///< For each of `frames`, whether an earlier run wrote it.
  bool finished = false;     ///< Its one file is there, and whole.
  Address address{};         ///< What its tasks have in common.
  int threads = 1;
  std::string note{};
  std::string warning{};  ///< Of something that the output loses.
  /// Set by OutputPlan::resample(), for a video with a constant frame rate: the first output frame
  /// that each of `frames` becomes, and then the number of output frames.
  std::vector<std::int64_t> slots{};
};

struct FinishedVideo {
  Fingerprint file;
  std::vector<std::string> warnings;  ///< One for each thing that the output loses.
};
using LastStep = std::function<FinishedVideo(CancelToken&)>;

/// The dispatcher's side of an output: where frames go, how they are divided into tasks, and which
/// are done already. `first` is an index into a plan's `frames`.
class OutputPlan {
 public:
  OutputPlan() = default;
  OutputPlan(const OutputPlan&) = delete;
  OutputPlan& operator=(const OutputPlan&) = delete;
  virtual ~OutputPlan() = default;

  /// Null for an output that leaves no files.
  virtual OutputFolder* folder() = 0;
  /// Lets an output that has a frame rate of its own choose the plan's frames anew.
  virtual void resample(SourcePlan& /*plan*/) const {}
  /// Claims the source's output, or throws.
  virtual void begin(SourcePlan& plan) = 0;
  /// How many frames from `first` on make one task. The dispatcher would like at least `least`.
  virtual std::size_t share(const SourcePlan& plan, std::size_t first, std::size_t least) const;
  virtual Address address(const SourcePlan& plan, std::size_t first, std::size_t count) = 0;
  /// The last step for a source whose frames are all done, if it has one. It runs on any thread.
  virtual LastStep last_step(const SourcePlan& /*plan*/) { return {}; }
};

/// These throw UsageError if the output cannot take these sources, or is one of them.
std::unique_ptr<OutputPlan> plan_output(const Settings& settings, std::span<const Source> sources);
std::unique_ptr<OutputPlan> plan_video_output(const Settings& settings,
                                              std::span<const Source> sources);

/// Whether the job has several sources, counting those of other shards, so that each needs an
/// output name of its own.
bool needs_own_names(const Settings& settings, std::span<const Source> sources);

/// Throws UsageError if any of the files is a file of a source, under whatever name.
void refuse_inputs(std::span<const std::filesystem::path> outputs, std::span<const Source> sources);

}  // namespace reelfeed
