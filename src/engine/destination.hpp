#pragma once
#include <functional>

#include "engine/settings.hpp"
#include "engine/task.hpp"

namespace reelfeed {

class Workspace;

/// One indexed source and the frames wanted from it.
struct SourcePlan {
  int number = 0;
  Index index;
  std::vector<std::int64_t> frames;
  Size size;  ///< Of its first frame after the operations.
  /// Set by Destination::begin():
  std::vector<bool> done{};  ///< For each of `frames`, whether an earlier run wrote it.
  Address address{};         ///< What its tasks have in common.
  int threads = 1;
  std::string note{};
};

/// The dispatcher's side of an output: where frames go, how they are shared out, what is done.
/// Places count a plan's `frames`.
class Destination {
 public:
  Destination() = default;
  Destination(const Destination&) = delete;
  Destination& operator=(const Destination&) = delete;
  virtual ~Destination() = default;

  /// Null for an output that leaves no files.
  virtual Workspace* workspace() = 0;
  /// Claims the source's output, or throws.
  virtual void begin(SourcePlan& plan) = 0;
  /// How many frames from place `first` on make one task. `least` would suit the schedule.
  virtual std::size_t share(const SourcePlan& plan, std::size_t first, std::size_t least) const;
  virtual Address address(const SourcePlan& plan, std::size_t first, std::size_t count) = 0;
  /// The last step for a source whose frames are all done, if it has one. It runs on any thread.
  virtual std::function<void(Pulse&)> last_step(const SourcePlan& /*plan*/) { return {}; }
};

/// These throw UsageError if the output cannot take these sources, or is one of them.
std::unique_ptr<Destination> open_destination(const Settings& settings,
                                              std::span<const Source> sources);
std::unique_ptr<Destination> open_video_destination(const Settings& settings,
                                                    std::span<const Source> sources);

/// Throws UsageError if any of the files is a file of a source, under whatever name.
void refuse_inputs(std::span<const std::filesystem::path> outputs, std::span<const Source> sources);

}  // namespace reelfeed
