#include "storage/drive_reader.hpp"

#include <fmt/core.h>

#include "core/arithmetic.hpp"
#include "reelfeed/error.hpp"
#include "storage/quiet_thread.hpp"

namespace reelfeed {

DriveReader::DriveReader(const Drive& drive, DriveReaderOptions options, std::string note)
    : name_(drive.name),
      options_(std::move(options)),
      note_(std::move(note)),
      queue_(open_rings(drive)) {}

DriveReader::~DriveReader() {
  std::unique_lock lock(mutex_);
  closing_ = true;
  wake_threads();
  closed_.wait(lock, [&] { return queue_.idle(); });
  lock.unlock();
  for (std::thread& thread : threads_) thread.join();
}

TuningRange DriveReader::open_rings(const Drive& drive) {
  if (options_.backend == ReadBackend::uring) {
    // An array's bandwidth takes more than one core, to pin pages and split requests.
    const int count = options_.threads > 0 ? options_.threads : divide_up(drive.members, 2);
    try {
      while (std::ssize(rings_) < count) rings_.push_back(std::make_unique<Uring>());
    } catch (const Error& error) {
      if (rings_.empty()) note_ += (note_.empty() ? "" : "; ") + std::string(error.what());
    }
  }
  pool_ = rings_.empty();
  return tuning_range(drive, options_.pinned,
                      pool_ && options_.threads > 0 ? options_.threads : kMostDepth);
}

void DriveReader::add(const std::shared_ptr<ReadJob>& job) {
  const std::lock_guard lock(mutex_);
  while (threads_.size() < std::max<std::size_t>(rings_.size(), 1)) add_thread();
  queue_.add(job, std::this_thread::get_id());
  wake_threads();
}

DriveStatus DriveReader::status() {
  constexpr std::array kPools{"pread", "pread", "cufile"};
  std::unique_lock lock(mutex_);
  DriveStatus status{name_,
                     pool_ ? kPools[static_cast<int>(options_.backend)] : "uring",
                     note_,
                     static_cast<int>(threads_.size()),
                     queue_.tuner().best(),
                     queue_.totals(),
                     direct_bytes_,
                     gpu_bytes_};
  // Threads left over from trials of a greater depth only sleep, so they are not counted.
  if (pool_) status.threads = std::min(status.threads, status.setting.depth);
  for (std::thread& thread : threads_) status.cpu_seconds += cpu_seconds_of(thread);
  lock.unlock();

  const std::lock_guard staging_lock(staging_mutex_);
  for (const auto& [gpu, ring] : staging_) {
    if (!ring.port()) continue;
    status.cpu_seconds += ring.port()->cpu_seconds();
    ++status.threads;
  }
  return status;
}

void DriveReader::add_thread() {
  Uring* ring = pool_ ? nullptr : rings_[threads_.size()].get();
  threads_.reserve(threads_.size() + 1);
  threads_.push_back(quiet_thread("reelfeed-read", [this, ring] {
    if (ring) serve_ring(*ring);
    serve_pool();
  }));
}

/// Wakes or starts a thread if there is work. The caller holds the lock.
void DriveReader::wake_threads() {
  const bool closed = closing_ && queue_.idle();
  if (!closed && !queue_.ready()) return;
  for (const auto& ring : rings_) ring->wake();
  if (closed) {
    closed_.notify_one();
    return work_.notify_all();
  }
  if (sleepers_ > 0) return work_.notify_one();
  if (!pool_ || std::ssize(threads_) >= queue_.tuner().setting().depth) return;
  try {
    add_thread();
  } catch (const std::system_error&) {
    return;  // The threads that there are will do.
  }
}

void DriveReader::serve_pool() {
  for (;;) {
    std::unique_lock lock(mutex_);
    ++sleepers_;
    work_.wait(lock, [&] { return queue_.ready() || (closing_ && queue_.idle()); });
    --sleepers_;
    if (!queue_.ready()) return;
    const auto transfer = std::make_shared<Transfer>(queue_.take(now()));
    wake_threads();
    lock.unlock();

    start(*transfer);
    while (!transfer->over()) read_and_wait(*transfer);

    lock.lock();
    queue_.answered(transfer->request(), now());
    lock.unlock();
    deliver(transfer);
  }
}

void DriveReader::read_and_wait(Transfer& transfer) {
  const auto [data, size] = transfer.into();
  if (options_.backend != ReadBackend::cufile) {
    const ssize_t count = options_.pread(transfer.fd(), data, size, transfer.offset());
    return transfer.advance(count < 0 ? -errno : count);
  }
  const ReadJob& job = *transfer.request().job;
  try {
    const std::span out(static_cast<std::uint8_t*>(data), size);
    transfer.advance(job.file->gpu_file().read(transfer.offset(), out, job.gpu));
  } catch (const Error& error) {
    const auto message = fmt::format("{}, at byte {} of {}", error.what(), transfer.offset(),
                                     job.file->name().c_str());
    transfer.fail(std::make_exception_ptr(DeviceError(message)));
  }
}

void DriveReader::serve_ring(Uring& ring) {
  Transfers in_flight;
  Transfers over;
  try {
    run_ring(ring, in_flight, over);
  } catch (const Error& error) {
    // A ring that has worked breaks only through a new seccomp filter or a wrongly closed
    // descriptor.
    {
      const std::lock_guard lock(mutex_);
      pool_ = true;
      note_ = error.what();
      for (const auto& transfer : in_flight) queue_.answered(transfer->request(), now());
    }
    for (const auto& transfer : in_flight) {
      const auto cause = fmt::format("{} at byte {}", error.what(), transfer->request().offset);
      transfer->fail(
          std::make_exception_ptr(InputError(transfer->request().job->file->name(), cause)));
      deliver(transfer);
    }
    for (const auto& transfer : over) deliver(transfer);
  }
}

void DriveReader::run_ring(Uring& ring, Transfers& in_flight, Transfers& over) {
  const auto go_on = [&](Transfer& transfer) {
    if (!transfer.over()) {
      return ring.read(transfer.fd(), transfer.into(), transfer.offset(), &transfer);
    }
    const auto place = std::ranges::find(in_flight, &transfer, &std::shared_ptr<Transfer>::get);
    over.push_back(std::move(*place));
    in_flight.erase(place);
    const std::lock_guard lock(mutex_);
    queue_.answered(transfer.request(), now());
  };
  const auto take = [&]() -> Transfer* {
    const std::lock_guard lock(mutex_);
    const int share = divide_up(queue_.tuner().setting().depth, static_cast<int>(rings_.size()));
    if (!queue_.ready() || std::ssize(in_flight) >= std::min(share, ring.capacity()))
      return nullptr;
    return in_flight.emplace_back(std::make_shared<Transfer>(queue_.take(now()))).get();
  };
  for (;;) {
    // Submit more requests first, so that the drive works while the completed ones are copied.
    while (Transfer* transfer = take()) {
      start(*transfer);
      go_on(*transfer);
      ring.submit();
    }
    for (const auto& transfer : std::exchange(over, {})) deliver(transfer);
    if (const std::lock_guard lock(mutex_); closing_ && queue_.idle()) return;
    for (const auto [tag, result] : ring.wait()) {
      Transfer& transfer = *static_cast<Transfer*>(tag);
      transfer.advance(result);
      go_on(transfer);
    }
  }
}

void DriveReader::start(Transfer& transfer) {
  try {
    if (transfer.request().job->stop.stop_requested()) throw Cancelled();
    if (options_.backend == ReadBackend::cufile) return transfer.start_in_place();
    transfer.start(staging(transfer.request().job->gpu));
  } catch (const std::exception&) {
    transfer.fail(std::current_exception());
  }
}

StagingRing& DriveReader::staging(int gpu) {
  const std::lock_guard lock(staging_mutex_);
  if (const auto found = staging_.find(gpu); found != staging_.end()) return found->second;
  return staging_.try_emplace(gpu, gpu == kHost ? nullptr : open_gpu_port(gpu)).first->second;
}

void DriveReader::deliver(const std::shared_ptr<Transfer>& transfer) {
  const ReadRequest& request = transfer->request();
  const auto bytes = transfer->staged();
  if (bytes.empty() || request.job->gpu == kHost) {
    std::ranges::copy(bytes, request.out());
    return finish(*transfer, transfer->error());
  }
  GpuPort& port = *staging(request.job->gpu).port();
  port.copy(bytes, request.out(),
            [this, transfer](const auto& error) { finish(*transfer, error); });
}

void DriveReader::finish(Transfer& transfer, const std::exception_ptr& error) {
  const ReadRequest& request = transfer.request();
  ReadJob& job = *request.job;
  transfer.release_buffer();
  std::unique_lock lock(mutex_);
  const bool complete = queue_.finished(request, error, now());
  const bool direct = options_.backend == ReadBackend::cufile ? job.direct : transfer.direct();
  if (!error && direct) direct_bytes_ += request.size;
  if (!error && job.gpu != kHost) gpu_bytes_ += request.size;
  // A pool's thread takes the next request itself, and wakes others from there.
  if (!pool_ || closing_ || complete || job.gpu != kHost) wake_threads();
  lock.unlock();
  if (!complete) return;
  job.file.reset();
  std::exchange(job.done, nullptr)(std::exchange(job.error, nullptr));
}

}  // namespace reelfeed
