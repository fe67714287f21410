#pragma once
#include <memory>
#include <optional>

#include "reelfeed/curate.hpp"
#include "reelfeed/pack.hpp"
#include "reelfeed/run.hpp"

namespace reelfeed {

/// This process's part in a job that an MPI launcher started. It starts and ends MPI itself.
///
/// Rank 0 hands out the work and the others do it. All ranks must see the same files.
/// Threads: use it from the main thread only.
class Cluster {
 public:
  /// The exit status of a job whose output is complete, though a rank had to be killed.
  static constexpr int kStalledStatus = 4;

  /// Returns null if no launcher started this process, or if it is the only rank. Throws Error if a
  /// launcher did and no plug-in fits its MPI, since every rank would otherwise do the whole job.
  static std::unique_ptr<Cluster> join();

  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  ~Cluster();

  bool is_master() const;

  /// Like reelfeed::run(). Every rank calls it once, with the same options. The master returns the
  /// report or throws the job's error; the others return nothing.
  std::optional<RunReport> run(const RunOptions& options, const RunObserver& observer = {});
  /// The same for reelfeed::pack(). The master alone copies the other files and writes the index.
  std::optional<PackReport> pack(const PackOptions& options, const RunObserver& observer = {});
  /// The same for reelfeed::curate().
  std::optional<RunReport> curate(const RunOptions& run, const CurateOptions& options,
                                  const RunObserver& observer = {});

  /// Ends MPI; call it last, with the status that this process will exit with. If a rank has
  /// stalled, MPI would wait for ever, so the whole job is aborted instead: with `status`, or with
  /// kStalledStatus if that is 0.
  void leave(int status);

 private:
  struct Impl;
  explicit Cluster(std::unique_ptr<Impl> impl);
  std::unique_ptr<Impl> impl_;
};

}  // namespace reelfeed
