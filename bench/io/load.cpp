#include "bench/io/load.hpp"

#include <fmt/core.h>

#include <cstring>

#include "core/arithmetic.hpp"
#include "io/byte_source.hpp"

namespace reelfeed::bench {

IoTargets::IoTargets(const IoInputs& inputs, int device) {
  for (const auto& [drive, files] : inputs.drives()) {
    std::int64_t bytes = 0;
    for (const IoInputs::File& file : files) bytes += file.size;
    const std::int64_t usual = round_up(2 * bytes / std::ssize(files), kRequestUnitBytes);
    Target& target = targets_.emplace_back(Target{&files, std::min<std::int64_t>(usual, 32 << 20)});
    // More than a queue can have in flight, so that work is always waiting.
    const std::int64_t count =
        std::min<std::int64_t>(2 * Tuner::kMostInFlightBytes / target.slot_bytes, 2 * kMostDepth);
    const Tensor all = Tensor::empty({count * target.slot_bytes}, DType::uint8, device);
    if (device == kHost) std::memset(all.data(), 0, all.bytes());  // Page faults are not measured.
    for (std::int64_t i = 0; i < count; ++i) {
      target.slots.push_back({{all.memory, all.data() + i * target.slot_bytes},
                              {target.slot_bytes},
                              DType::uint8,
                              device});
    }
  }
}

IoLoad::IoLoad(IoTargets& targets, const ReaderOptions& options) : service_(options) {
  for (auto& target : targets.targets_) check(target);
  for (const auto& target : targets.targets_) busy_slots_ += static_cast<int>(target.slots.size());
  for (auto& target : targets.targets_) {
    for (const Tensor& slot : target.slots) keep_reading(target, slot);
  }
}

std::vector<DriveStatus> IoLoad::status() {
  if (const std::lock_guard lock(mutex_); error_) std::rethrow_exception(error_);
  return service_.status();
}

ReadJob IoLoad::next_job(IoTargets::Target& target, const Tensor& slot) {
  std::unique_lock lock(mutex_);
  const auto& [path, size] = (*target.files)[target.file];
  ReadJob job{nullptr, target.offset, std::min(target.slot_bytes, size - target.offset),
              slot.data(), slot.device};
  target.offset = (target.offset + job.size) % size;
  if (target.offset == 0) target.file = (target.file + 1) % target.files->size();
  lock.unlock();
  job.file = std::make_shared<SourceFile>(path);
  job.stop = stop_.get_token();
  return job;
}

void IoLoad::check(IoTargets::Target& target) {
  Tensor slot = target.slots.front();
  ReadJob job = next_job(target, slot);
  // From an odd place, so that what an earlier setting left in the slot cannot pass.
  const std::int64_t skipped =
      Clock::now().time_since_epoch().count() % std::min<std::int64_t>(job.size, 4096);
  job.offset += skipped;
  job.size = std::min<std::int64_t>(job.size - skipped, 4 << 20);
  std::vector<std::uint8_t> expected(job.size);
  open_source(job.file->name())->read(job.offset, expected);

  const auto done = std::make_shared<std::promise<void>>();
  job.done = [done](const std::exception_ptr& error) {
    error ? done->set_exception(error) : done->set_value();
  };
  service_.submit({job});
  done->get_future().get();
  slot.shape = {job.size};
  if (std::memcmp(slot.to_host().data(), expected.data(), expected.size()) != 0) {
    throw InputError(job.file->name(), fmt::format("two reads at offset {} differ", job.offset));
  }
}

void IoLoad::keep_reading(IoTargets::Target& target, const Tensor& slot) {
  try {
    ReadJob job = next_job(target, slot);
    job.done = [&, this](const std::exception_ptr& error) {
      error || stop_.stop_requested() ? retire_slot(error) : keep_reading(target, slot);
    };
    service_.submit({std::move(job)});
  } catch (const InputError&) {
    retire_slot(std::current_exception());
  }
}

void IoLoad::retire_slot(const std::exception_ptr& error) {
  const std::lock_guard lock(mutex_);
  if (!error_) error_ = error;
  --busy_slots_;
  retired_.notify_one();
}

void IoLoad::stop() {
  stop_.request_stop();
  std::unique_lock lock(mutex_);
  retired_.wait(lock, [&] { return busy_slots_ == 0; });
}

}  // namespace reelfeed::bench
