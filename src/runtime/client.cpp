#include "runtime/client.hpp"

#include <algorithm>
#include <climits>

#include "core/arithmetic.hpp"
#include "core/host.hpp"

namespace reelfeed {
namespace {

/// Under a CPU quota a low priority does not help, so one core is left free for each engine.
int cores_beside_engines(int cores, int engines) { return std::max(cores - engines - 1, 0); }

int spare_cores(const DecodeOptions& options, int cores, int engines) {
  if (options.decoder == DecoderChoice::hybrid) return std::max(cores - 1, 1);
  return cores_beside_engines(cores, engines);
}

DecodeOptions with_current_gpu(DecodeOptions options) {
  options.prefer_current_gpu();
  return options;
}

}  // namespace

Client::Client(DecodeOptions options)
    : options_(with_current_gpu(options)),
      chosen_(choose_device(options_, local_rank())),
      pool_(WorkerPool::of(device())),
      cores_(options_.threads > 0 ? options_.threads : pool_.cores()),
      quota_(INT_MAX, cores_, spare_cores(options_, cores_, engines()), false) {
  if (!device().info().note.empty()) note(device().info().note);
  if (!chosen_.why_cpu.empty() && options_.device != DeviceChoice::cpu) {
    note("the CPU is used: " + chosen_.why_cpu);
  }
}

Client::Client(DecodeOptions options, ChosenDevice chosen, int cores, int sessions, int tasks)
    : options_(options),
      chosen_(std::move(chosen)),
      pool_(WorkerPool::of(device())),
      cores_(cores),
      // With a session for each task, none waits for one, and a spare core would only be slower.
      quota_(std::min(sessions, tasks), tasks,
             sessions < tasks ? spare_cores(options_, cores_, engines()) : 0, true) {}

int Client::engines() const {
  return options_.decoder == DecoderChoice::cpu ? 0 : device().info().engines;
}

int Client::width(const Stream* stream, bool sparse) const {
  // A waiting task already holds memory for its frames, and new host memory is slow to touch, so
  // few tasks wait.
  if (engines() == 0) return cores_ + divide_up(cores_, 2);
  const int sessions = WorkerPool::kSessionsPerEngine * engines();
  const int spares = spare_cores(options_, cores_, engines());
  const bool helped = stream && spares > 0 && options_.decoder == DecoderChoice::automatic;
  if (options_.decoder == DecoderChoice::hybrid || (helped && sparse)) {
    return 4 * sessions + 2 * cores_;
  }
  if (helped && may_overflow(options_, *stream, sparse)) return 2 * (sessions + spares);
  return 2 * std::max(sessions, cores_ / 2);
}

Route Client::route(const Stream& stream) {
  Route route = choose_route(options_, chosen_, stream);
  const bool refused = chosen_.why_cpu.empty() && options_.decoder != DecoderChoice::cpu;
  if (!route.on_device && refused) note(route.reason);
  return route;
}

/// In short GOPs most pictures are wanted, so a session's thread needs a core all the time. There
/// even `hybrid` leaves one to each engine.
int Client::spares_for(const DecodeTask& task) const {
  constexpr double kShortTaskFrames = 64;
  if (!may_overflow(options_, *task.stream, task.sparse)) return 0;
  const auto area = static_cast<double>(task.stream->format.size.area());
  if (quota_.may_block() || task.cost > kShortTaskFrames * area) return quota_.spares();
  return std::min(quota_.spares(),
                  std::max(cores_beside_engines(cores_, engines()), divide_up(cores_, 2)));
}

void Client::submit(std::vector<DecodeTask> tasks, Priority priority) {
  std::vector<WorkerPool::Entry> entries;
  for (DecodeTask& task : tasks) {
    try {
      Route chosen = task.stream ? route(*task.stream) : Route{};
      const int spares = chosen.on_device ? spares_for(task) : 0;
      entries.push_back({std::move(task), shared_from_this(), &quota_, std::move(chosen), spares});
    } catch (const DeviceError&) {
      task.end(std::current_exception());
    }
  }
  pool_.submit(std::move(entries), priority);
}

void Client::post(const std::function<void()>& step) {
  submit({{.cancel = std::make_shared<CancelToken>(),
           .run = [step](SpanDecoder&) { step(); },
           .end =
               [step](const std::exception_ptr& failure) {
                 if (failure) step();
               }}},
         Priority::urgent);
}

void Client::note(const std::string& text) {
  constexpr std::size_t kMostNotes = 32;
  const std::lock_guard lock(mutex_);
  if (notes_.size() < kMostNotes) notes_.insert(text);
}

std::vector<std::string> Client::notes() const {
  const std::lock_guard lock(mutex_);
  return {notes_.begin(), notes_.end()};
}

}  // namespace reelfeed
