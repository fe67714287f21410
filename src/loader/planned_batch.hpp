#pragma once
#include "batch/gop_task.hpp"
#include "loader/batch_audio.hpp"
#include "loader/collate.hpp"
#include "loader/dataset.hpp"

namespace reelfeed {

/// A batch that is being decoded.
struct PlannedBatch {
  std::int64_t epoch = 0;
  std::vector<Pick> picks{};  ///< One for each sample.
  std::int64_t padding = 0;
  BatchLayout layout{};
  std::shared_ptr<PendingBatch> pending{};  ///< Null if it could not be planned.
  std::exception_ptr failure{};
  double cost = 0;
  BatchAudio audio{};
};

/// Sets the picks of a batch with these draws, and returns the clips of all its samples.
std::vector<Clip> choose_samples(PlannedBatch& planned, std::span<const std::int64_t> draws,
                                 Dataset& dataset, Collate collate, const Poll& poll);

/// The error of a sample's first clip that failed to decode, if any did. The batch must be settled.
std::exception_ptr failure_of(const PlannedBatch& planned, const SampleShape& shape,
                              std::size_t sample);

/// Puts another sample in the place of one that failed, and returns the frames that are then to be
/// decoded. Rethrows `failure` unless it is to be skipped.
std::vector<WantedFrame> replace_sample(PlannedBatch& planned, std::size_t sample,
                                        const std::exception_ptr& failure, Dataset& dataset,
                                        Collate collate, const TensorClient& client);

/// Takes the memory of a batch whose clips have all been decoded.
Batch make_batch(PlannedBatch& planned, const Catalog& catalog);

}  // namespace reelfeed
