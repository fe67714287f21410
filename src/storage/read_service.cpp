#include "storage/read_service.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include "core/host.hpp"
#include "core/per_process.hpp"
#include "io/folder.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

/// Below this, the second open and the partial blocks cost more than the copy that is saved.
constexpr std::int64_t kLeastDirectBytes = 256 << 10;

void fail_job(ReadJob& job) { std::exchange(job.done, nullptr)(std::current_exception()); }

}  // namespace

ReadService::ReadService(const ReaderOptions& options, ReadSystem system)
    : options_(options), system_(std::move(system)) {
  check_reader_options(options);
  if (options.backend == "pread") backend_ = ReadBackend::pread;
  if (options.backend == "cufile") backend_ = ReadBackend::cufile;
  if (options.backend == "uring") {
    const Uring trial;
    backend_ = ReadBackend::uring;
  }
}

ReadService& ReadService::shared() {
  struct Shared {
    static ReaderOptions options() {
      const char* text = std::getenv("REELFEED_READ");
      return parse_reader_options(text ? text : "");
    }
    ReadService service{options()};
  };
  try {
    return per_process<Shared>().service;
  } catch (const UsageError& error) {
    throw UsageError(std::string("REELFEED_READ: ") + error.what());
  }
}

void ReadService::submit(std::vector<ReadJob> jobs) {
  std::vector<std::pair<DriveReader*, std::shared_ptr<ReadJob>>> routed;
  for (ReadJob& job : jobs) {
    try {
      DriveReader& reader = route(job);
      routed.emplace_back(&reader, std::make_shared<ReadJob>(std::move(job)));
    } catch (const Error&) {
      fail_job(job);
    }
  }
  if (!routed.empty()) routed.front().second->file->start_waiting();
  for (const auto& [reader, job] : routed) {
    try {
      reader->add(job);
    } catch (const std::system_error&) {
      fail_job(*job);
    }
  }
}

void ReadService::submit_cold(ReadJob job) {
  const bool pool = backend_ == ReadBackend::pread;
  DriveReader& drive = reader(drive_of(*job.file), pool ? ReadBackend::pread : ReadBackend::uring);
  drive.add(std::make_shared<ReadJob>(std::move(job)));
}

std::vector<DriveStatus> ReadService::status() {
  std::vector<DriveReader*> readers;
  {
    const std::lock_guard lock(mutex_);
    for (auto& [key, reader] : readers_) readers.push_back(&reader);
  }
  std::vector<DriveStatus> all;
  for (DriveReader* reader : readers) {
    DriveStatus& status = all.emplace_back(reader->status());
    if (status.gpu_bytes == 0 || status.backend == "cufile") continue;
    const std::lock_guard lock(trial_mutex_);
    const auto trial = trials_.find(status.name);
    const bool refused = trial != trials_.end() && !trial->second.empty();
    status.note +=
        fmt::format("{}to the GPU through pinned buffers{}", status.note.empty() ? "" : "; ",
                    refused ? ", as " + trial->second : "");
  }
  return all;
}

DriveReader& ReadService::route(ReadJob& job) {
  Drive drive = drive_of(*job.file);
  if (backend_ == ReadBackend::cufile && job.gpu != kHost) {
    const std::string doubt = why_no_gpu_direct(drive, job);
    job.direct = doubt.empty();
    return reader(drive, ReadBackend::cufile,
                  doubt.empty() ? "GPUDirect Storage" : "not GPUDirect Storage, as " + doubt);
  }
  if (drive.kind != Drive::Kind::memory && options_.cache != "direct" &&
      job.file->seems_cached(job.offset, job.size)) {
    drive = Drive::memory();
  }
  // Cached data goes to a thread pool by default: with one ring, one core would do all the copying.
  const bool chosen = backend_ && backend_ != ReadBackend::cufile;
  if (drive.kind == Drive::Kind::memory) {
    return reader(drive, chosen ? *backend_ : ReadBackend::pread);
  }
  job.direct = options_.cache == "direct" ||
               (options_.cache == "auto" && job.size >= kLeastDirectBytes && !read_lately(job));
  if (!backend_ && job.direct && job.gpu != kHost && why_no_gpu_direct(drive, job).empty()) {
    return reader(drive, ReadBackend::cufile, "GPUDirect Storage");
  }
  return reader(drive, chosen ? *backend_ : ReadBackend::uring);
}

/// Whether the same range was asked for so recently that the page cache would have kept it.
bool ReadService::read_lately(const ReadJob& job) {
  std::uint64_t key = 0;
  for (const std::uint64_t part : std::array<std::uint64_t, 3>{
           job.file->device(), job.file->inode(), static_cast<std::uint64_t>(job.offset)}) {
    key = (key ^ key >> 32 ^ part) * 0x9E3779B97F4A7C15;
  }
  const std::lock_guard lock(mutex_);
  if (visits_.empty()) {
    visits_.resize(1 << 16);
    cache_bytes_ = static_cast<std::int64_t>(usable_memory_bytes() / 2);
  }
  const Visit last = std::exchange(visits_[key >> 48], {key, visited_bytes_});
  visited_bytes_ += job.size;
  return last.key == key && visited_bytes_ - job.size - last.bytes_before < cache_bytes_;
}

std::string ReadService::why_no_gpu_direct(const Drive& drive, const ReadJob& job) {
  const std::lock_guard lock(trial_mutex_);
  const auto [trial, first] = trials_.try_emplace(drive.name);
  if (!first) return trial->second;
  // Starting cuFile is slow and leaves a log file, so it is not tried in vain.
  if (!backend_ && !FileStamp::of("/proc/driver/nvidia-fs").exists()) {
    return trial->second = "the nvidia-fs driver is not loaded";
  }
  try {
    SourceFile file(job.file->name());  // The job's own may be closed while it waits.
    const auto size = static_cast<std::size_t>(std::min<std::int64_t>(job.size, 1 << 20));
    trial->second = file.gpu_file().why_not_direct(job.offset, {job.out, size}, job.gpu);
  } catch (const Error& error) {
    trial->second = error.what();
  }
  return trial->second;
}

Drive ReadService::drive_of(const SourceFile& file) {
  if (system_.drive_of) return system_.drive_of(file);
  const std::lock_guard lock(mutex_);
  const auto [entry, first] = drives_.try_emplace(file.device());
  if (first) entry->second = find_drive(file.device());
  return entry->second;
}

DriveReader& ReadService::reader(const Drive& drive, ReadBackend backend, const std::string& note) {
  const DriveReaderOptions options{
      backend, options_.threads, {options_.depth, options_.request_bytes}, system_.pread};
  const std::lock_guard lock(mutex_);
  return readers_.try_emplace({drive.name, backend}, drive, options, note).first->second;
}

}  // namespace reelfeed
