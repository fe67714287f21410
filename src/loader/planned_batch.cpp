#include "loader/planned_batch.hpp"

#include <algorithm>

namespace reelfeed {

std::vector<Clip> choose_samples(PlannedBatch& planned, std::span<const std::int64_t> draws,
                                 Dataset& dataset, Collate collate, const Poll& poll) {
  std::vector<Pick>& picks = planned.picks;
  picks.clear();
  std::vector<Sample> samples;
  for (const std::int64_t draw : draws) {
    poll();
    samples.push_back(dataset.choose(picks.emplace_back(Pick{draw}), planned.epoch, {}, poll));
  }
  if (collate == Collate::stack) {
    // A replacement must match the lengths and sizes of the original samples, not the reverse.
    const std::size_t own = std::ranges::find(picks, 0, &Pick::attempt) - picks.begin();
    const Sample& like = samples[own % samples.size()];
    for (std::size_t i = 0; i < samples.size(); ++i) {
      if (!same_shapes(samples[i], like))
        samples[i] = dataset.choose(picks[i], planned.epoch, like, poll);
    }
  }
  std::vector<Clip> clips;
  for (Sample& sample : samples) std::ranges::move(sample, std::back_inserter(clips));
  return clips;
}

std::exception_ptr failure_of(const PlannedBatch& planned, const SampleShape& shape,
                              std::size_t sample) {
  for (std::size_t slot = shape.slot(sample); slot < shape.slot(sample + 1); ++slot) {
    if (std::exception_ptr failure = planned.pending->failure(slot)) return failure;
  }
  return nullptr;
}

std::vector<WantedFrame> replace_sample(PlannedBatch& planned, std::size_t sample,
                                        const std::exception_ptr& failure, Dataset& dataset,
                                        Collate collate, const TensorClient& client) {
  Pick& pick = planned.picks[sample];
  try {
    std::rethrow_exception(failure);
  } catch (const InputError&) {
    dataset.skip_clip_or_throw(pick);
  }
  const SampleShape& shape = dataset.shape();
  std::size_t begin = shape.slot(sample);
  std::size_t end = shape.slot(sample + 1);
  const std::span<const Clip> old = planned.pending->clips().subspan(begin, shape.clips());
  const bool must_match = collate == Collate::stack && planned.picks.size() > 1;
  Sample fresh = dataset.choose(pick, planned.epoch, must_match ? old : old.first(0), {});
  if (same_shapes(fresh, old)) {
    for (std::size_t slot = begin; slot < end; ++slot)
      planned.pending->replace(slot, std::move(fresh[slot - begin]));
  } else {
    // The other samples may have to move, so the whole batch is decoded again.
    std::vector<Clip> clips(planned.pending->clips().begin(), planned.pending->clips().end());
    std::ranges::move(fresh, &clips[begin]);
    begin = 0;
    end = clips.size();
    planned.layout = BatchLayout(clips, shape, collate, client.format);
    planned.pending->take_tensor();
    const auto bytes = static_cast<std::int64_t>(planned.layout.bytes());
    planned.pending = planned.layout.make_pending(
        Tensor::empty({bytes}, DType::uint8, client.ordinal()), std::move(clips));
  }
  std::vector<WantedFrame> wants;
  for (std::size_t slot = begin; slot < end; ++slot)
    std::ranges::move(wants_of(planned.pending, slot), std::back_inserter(wants));
  return wants;
}

Batch make_batch(PlannedBatch& planned, const Catalog& catalog) {
  Batch batch = planned.layout.collate(*planned.pending, catalog.cameras);
  const std::int64_t count = std::ssize(planned.picks);
  batch.labels = small_tensor({count}, DType::int64);
  batch.file_index = small_tensor({count}, DType::int64);
  batch.clip_index = small_tensor({count}, DType::int64);
  batch.replaced = small_tensor({count}, DType::uint8);
  batch.padding = planned.padding;
  planned.audio.move_to(batch);
  for (std::int64_t i = 0; i < count; ++i) {
    const Pick& pick = planned.picks[i];
    batch.labels.data<std::int64_t>()[i] = catalog.label(pick.file);
    batch.file_index.data<std::int64_t>()[i] = pick.file;
    batch.clip_index.data<std::int64_t>()[i] = pick.chosen;
    batch.replaced.data()[i] = pick.attempt > 0;
  }
  return batch;
}

}  // namespace reelfeed
