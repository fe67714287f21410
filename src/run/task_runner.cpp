#include "run/task_runner.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/arithmetic.hpp"
#include "core/host.hpp"
#include "io/url.hpp"
#include "reelfeed/wait_scope.hpp"
#include "run/frame_function.hpp"
#include "run/output_picture.hpp"
#include "storage/quiet_thread.hpp"
#include "storage/remote_packets.hpp"

namespace reelfeed {
namespace {

/// Each open NVENC session counts against a limit that is as low as 3 on some cards.
constexpr int kNvencSessions = 3;
/// Beyond this, frame threads add memory and no speed.
constexpr int kMostDecoderThreads = 8;

bool encodes_video(const Settings& settings) {
  return settings.output.format == OutputFormat::video;
}

/// What one thread needs to turn a frame into output: the frame, and RGB at 16 bits twice over.
std::size_t conversion_bytes(const Task& task, const Settings& settings) {
  const Stream& stream = *task.spans.front().stream;
  return stream.format.bytes() +
         12 * std::max(stream.format.size.area(), output_size(settings, stream).area());
}

/// An estimate: the decoder's reference frames, the conversion, an encoder's look-ahead, and the
/// tensors of the caller's function.
std::size_t task_bytes(const Task& task, const Settings& settings) {
  const std::size_t frame = task.spans.front().stream->format.bytes();
  return (12 + task.threads) * frame + conversion_bytes(task, settings) +
         (encodes_video(settings) ? (100 + 4 * task.threads) * task.address.video.format.bytes()
                                  : 0) +
         (settings.function ? settings.function->tensor_bytes(task) : 0);
}

int thread_count(const Settings& settings, int cores, int sessions) {
  if (settings.threads > 0 || sessions == 0 || settings.decoder == DecoderChoice::cpu) return cores;
  // A thread that encodes video still sleeps for a fifth of its time, while the GPU decodes.
  if (encodes_video(settings)) return cores + std::min(cores, sessions) / 4;
  // A session's thread mostly sleeps, so it needs no core of its own.
  if (settings.decoder == DecoderChoice::hybrid)
    return sessions + std::max(cores - sessions / 2, 1);
  // With every core taken, the threads that wake from the GPU have to queue for one.
  return std::max(cores - cores / 8, sessions);
}

/// With a video encoder as the slowest stage, waiting for a session would only leave cores idle.
DecodeOptions decode_options_for(const Settings& settings) {
  DecodeOptions options = settings;
  if (encodes_video(settings) && options.decoder == DecoderChoice::automatic) {
    options.decoder = DecoderChoice::hybrid;
  }
  return options;
}

}  // namespace

Resources::Resources(const Settings& settings, const HostShare& share, ChosenDevice device)
    : chosen(std::move(device)), free_at_start(chosen.device->free_bytes()) {
  const DeviceInfo& info = chosen.device->info();
  const std::size_t given = settings.options.memory_bytes;
  host_budget = given > 0 ? given : usable_memory_bytes() / 2 / share.local_ranks;
  if (chosen.why_cpu.empty()) {
    const int ranks = share.local_ranks == 1
                          ? 1
                          : ranks_on_gpu(share, info.ordinal, settings.gpu.has_value(),
                                         visible_gpus(), installed_gpus());
    // Three sessions for every two engines. Each costs about 70 ms to create and destroy, which two
    // for each engine would seldom repay. A session rests while its thread encodes video, so that
    // takes twice as many.
    const int for_two_engines = encodes_video(settings) ? 6 : 3;
    sessions = divide_up(divide_up(for_two_engines * std::max(info.engines, 1), 2), ranks);
    device_budget = free_at_start / 4 * 3 / ranks;
  }
  const int cores = settings.threads > 0 ? settings.threads : share.cores;
  int threads = thread_count(settings, cores, sessions);
  // A task that waits for a server needs no core, so others run meanwhile.
  const bool remote = std::ranges::any_of(settings.options.inputs, is_url);
  if (remote && settings.threads == 0 && !encodes_video(settings)) threads = 2 * threads + 4;
  if (settings.encoder.ends_with("_nvenc")) threads = std::min(threads, kNvencSessions);
  worker = {0, host_name(), info.name, threads, cores, info.note};
  if (settings.output.format != OutputFormat::jpeg) return;
  if (const auto refusal = chosen.device->jpeg_refusal()) {
    worker.note = "JPEGs are encoded on the CPU: " + *refusal;
  }
}

std::size_t Resources::device_bytes() const {
  return free_at_start - std::min(free_at_start, chosen.device->free_bytes());
}

TaskRunner::TaskRunner(const Settings& settings, const Resources& resources, TaskSource& source,
                       CancelToken& cancel, OrderedWriter* raw)
    : run_{settings, cancel, raw, [this](const SharedFrame& f) { return share_frame(f); }},
      source_(source),
      client_(std::make_shared<Client>(decode_options_for(settings), resources.chosen,
                                       resources.worker.cores, resources.sessions,
                                       resources.worker.threads)),
      threads_(resources.worker.threads),
      memory_(std::min(resources.host_budget, resources.device_budget)),
      sessions_(std::min(resources.sessions, threads_)),
      free_slots_(threads_) {
  std::iota(free_slots_.rbegin(), free_slots_.rend(), 0);
  try {
    admission_ = std::thread([this] { admit_all(); });
  } catch (const std::system_error& error) {
    throw Error(std::string("a thread cannot be started (") + error.what() + ")");
  }
}

TaskRunner::~TaskRunner() {
  run_.cancel.stop();
  admission_.join();
  client_->pool().cancel(run_.cancel);
  std::unique_lock lock(mutex_);
  freed_.wait(lock, [&] { return waiting_ == 0 && std::ssize(free_slots_) == threads_; });
  lock.unlock();
  client_->pool().cancel(run_.cancel);  // Waits until the pool no longer refers to the token.
}

void TaskRunner::admit_all() {
  pthread_setname_np(pthread_self(), "reelfeed-plan");
  int ahead = 0;  // Tasks that are taken before a slot is free, so that their packets come in time.
  for (;;) {
    std::unique_lock lock(mutex_);
    freed_.wait(lock, [&] { return waiting_ < std::ssize(free_slots_) + ahead; });
    lock.unlock();
    std::optional<Task> taken = source_.take(run_.cancel);
    lock.lock();
    if (!taken) {
      exhausted_ = true;
      return;
    }
    ++waiting_;
    lock.unlock();
    const auto task = std::make_shared<const Task>(std::move(*taken));
    const bool remote = !task->is_indexing() && is_url(task->spans.front().stream->path);
    auto packets = remote ? fetch_spans(task->spans) : nullptr;
    if (packets && !run_.raw) {
      if (!source_.is_shared()) ahead = threads_;
      admit_on_arrival(task, std::move(packets));
    } else {
      admit(task, std::move(packets));
    }
  }
}

void TaskRunner::admit_on_arrival(const std::shared_ptr<const Task>& task,
                                  std::shared_ptr<Fetch> packets) try {
  quiet_thread("reelfeed-net", [this, task, packets] {
    try {
      const WaitScope scope([&] { run_.cancel.check(); });
      packets->wait();
    } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): the task ends for that reason.
    }
    admit(task, packets);
  }).detach();
} catch (const std::system_error&) {
  admit(task, std::move(packets));
}

void TaskRunner::admit(const std::shared_ptr<const Task>& task, std::shared_ptr<Fetch> packets) {
  std::unique_lock lock(mutex_);
  freed_.wait(lock, [&] { return !free_slots_.empty(); });
  const int slot = free_slots_.back();
  free_slots_.pop_back();
  lock.unlock();
  const Settings& settings = run_.settings;
  const auto result = std::make_shared<Result>();
  DecodeTask work;
  work.run = [this, task, result, packets = std::move(packets)](SpanDecoder& decoder) {
    if (task->is_indexing()) {
      *result = execute_indexing(*task, run_.settings, run_.cancel);
      return;
    }
    *result = execute_spans(*task, decoder, run_);
    const bool on_nvdec = decoder.route().on_device && task->spans.front().images.empty();
    warm_.arrive(on_nvdec ? sessions_ : threads_);
  };
  work.end = [this, task, result, slot](const std::exception_ptr& failure) {
    if (failure) result->fault = Fault::of(failure);
    result->task = task->id;
    result->thread = slot;
    source_.give(std::move(*result));
  };
  Budget::Reservation memory;
  try {
    if (!task->is_indexing()) {
      work.stream = task->spans.front().stream;
      const auto area = static_cast<double>(work.stream->format.size.area());
      work.cost = area * static_cast<double>(task->frames());
      work.slack =
          encodes_video(settings) ? INFINITY : area * static_cast<double>(task->frames_after);
      // An encoder has more use for the threads than the decoder has.
      work.codec_threads = encodes_video(settings) ? (task->threads + 3) / 4
                                                   : std::min(task->threads, kMostDecoderThreads);
      shared_frame_bytes_ = conversion_bytes(*task, settings);
      memory = memory_.reserve(task_bytes(*task, settings), run_.cancel);
    }
  } catch (...) {
    work.stream = nullptr;
    work.run = [failure = std::current_exception()](SpanDecoder&) {
      std::rethrow_exception(failure);
    };
  }
  submit(std::move(work), slot, std::move(memory));
  lock.lock();
  --waiting_;
  freed_.notify_all();
}

/// A frame goes to a thread that is idle now, or stays with its task. So memory stays bounded, and
/// no frame ever waits behind a later one.
bool TaskRunner::share_frame(const SharedFrame& frame) {
  std::unique_lock lock(mutex_);
  if (!exhausted_ || free_slots_.empty()) return false;
  auto memory = memory_.try_reserve(shared_frame_bytes_);
  if (!memory) return false;
  const int slot = free_slots_.back();
  free_slots_.pop_back();
  lock.unlock();
  submit({nullptr, [deliver = frame.deliver](SpanDecoder& decoder) { deliver(decoder.context()); },
          frame.end},
         slot, std::move(*memory));
  return true;
}

void TaskRunner::submit(DecodeTask task, int slot, Budget::Reservation memory) {
  task.cancel = {std::shared_ptr<void>(), &run_.cancel};  // The destructor waits for the task.
  task.end = [this, slot, end = std::move(task.end),
              held = std::make_shared<Budget::Reservation>(std::move(memory))](
                 const std::exception_ptr& failure) {
    end(failure);
    *held = {};
    const std::lock_guard lock(mutex_);
    free_slots_.push_back(slot);
    freed_.notify_all();
  };
  client_->submit({std::move(task)});
}

}  // namespace reelfeed
