#include "run/dispatcher.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "plan/selection.hpp"
#include "plan/spans.hpp"
#include "run/output_folder.hpp"
#include "run/output_picture.hpp"

namespace reelfeed {
namespace {

/// A task of this many pixels, 130 frames of 1080p, hides the cost of starting and draining it.
constexpr std::int64_t kPixelsPerTask = 1 << 28;
/// Tasks are smaller for raw output, which buffers only a window of frames ahead, and for hybrid
/// decoding, where a CPU core takes many times longer for a task than NVDEC.
constexpr std::int64_t kPixelsPerSmallTask = 1 << 25;
/// Indexing runs ahead until each thread has this many frames waiting.
constexpr std::int64_t kFramesAhead = 256;

}  // namespace

Dispatcher::Dispatcher(const Settings& settings, std::span<const Source> sources,
                       OutputPlan& output, Statistics& statistics, CancelToken& cancel)
    : settings_(settings),
      sources_(sources),
      output_(output),
      folder_(output.folder()),
      statistics_(statistics),
      cancel_(cancel) {
  std::map<std::pair<std::string_view, std::int64_t>, int> first_of_file;
  for (int i = 0; i < std::ssize(sources); ++i) {
    if (const auto frames = folder_ ? folder_->finished_frames(i) : std::nullopt) {
      statistics.add_resumed(*frames);
      has_output_ = true;
    } else if (settings.excerpts) {
      const auto [first, added] =
          first_of_file.try_emplace({sources[i].name, sources[i].extent.offset}, i);
      if (added) unindexed_.insert(i);
      if (!added) same_file_.emplace(first->second, i);
    } else {
      unindexed_.insert(i);
    }
  }
}

Dispatcher::~Dispatcher() { cancel_.stop(); }  // So the joins in `last_steps_` end quickly.

void Dispatcher::add_worker(const Worker& worker) {
  fewest_cores_ = cores_ == 0 ? worker.cores : std::min(fewest_cores_, worker.cores);
  threads_ += worker.threads;
  cores_ += worker.cores;
  statistics_.add_worker(worker);
}

std::optional<Task> Dispatcher::lease(int rank) {
  while (!indexed_.empty() && (unleased_ == 0 || needs_frames())) plan_next();
  if (should_index()) return lease_indexing(rank);
  for (auto& [source, open] : open_) {
    // Raw output needs its sources in order.
    if (!folder_ && !indexing_.empty() && *indexing_.begin() < source) break;
    if (open.unleased > 0) return lease_frames(rank, open);
  }
  return std::nullopt;
}

bool Dispatcher::needs_frames() const {
  const std::int64_t ahead = unleased_ + kFramesAhead * std::ssize(indexing_);
  return ahead < kFramesAhead * std::max(threads_, 1);
}

bool Dispatcher::should_index() const { return !unindexed_.empty() && needs_frames(); }

Task Dispatcher::lease_indexing(int rank) {
  const int source = unindexed_.extract(unindexed_.begin()).value();
  indexing_.insert(source);
  leases_[next_id_] = {rank, source, std::nullopt};
  return {next_id_++, sources_[source], {}, {}};
}

Task Dispatcher::lease_frames(int rank, OpenSource& open) {
  const SourcePlan& plan = open.plan;
  const bool again = !open.returned.empty();
  const Share share = next_share(open);
  open.unleased -= static_cast<std::int64_t>(share.count);
  unleased_ -= static_cast<std::int64_t>(share.count);
  ++open.leases;
  Address address = output_.address(plan, share.first, share.count);
  address.replace |= again;  // The rank whose lease expired may have committed some frames.
  if (folder_) address.staging = folder_->staging(rank);
  leases_[next_id_] = {rank, plan.number, share};
  return {next_id_++,
          {},
          make_spans(*plan.index, std::span(plan.frames).subspan(share.first, share.count)),
          std::move(address),
          plan.threads,
          unleased_ + unplanned_frames()};
}

Dispatcher::Share Dispatcher::next_share(OpenSource& open) {
  if (!open.returned.empty()) {
    const Share share = open.returned.back();
    open.returned.pop_back();
    return share;
  }
  const SourcePlan& plan = open.plan;
  while (plan.done[open.cursor]) ++open.cursor;
  const bool small = !folder_ || settings_.decoder == DecoderChoice::hybrid;
  // Shares shrink towards the end, so that all threads finish together.
  const std::int64_t most = std::clamp<std::int64_t>(
      (small ? kPixelsPerSmallTask : kPixelsPerTask) / plan.index->stream->format.size.area(), 4,
      512);
  const std::int64_t least = unindexed_.empty() && indexed_.empty()
                                 ? std::clamp<std::int64_t>(unleased_ / 3 / threads_, 1, most)
                                 : most;
  const std::size_t end = open.cursor + output_.share(plan, open.cursor, least);
  Share share{open.cursor, 0};
  while (open.cursor < end && !plan.done[open.cursor]) ++open.cursor, ++share.count;
  return share;
}

void Dispatcher::complete(Result result) {
  const auto entry = leases_.extract(result.task);
  if (!entry) return;
  const Lease& lease = entry.mapped();
  statistics_.add_stages(result.stages);
  if (!lease.share) return accept_index(lease.source, std::move(result));
  record(lease, result);
  close_if_done(lease.source);
}

void Dispatcher::accept_index(int source, Result result) {
  indexing_.erase(source);
  std::vector<int> sources{source};
  while (const auto other = same_file_.extract(source)) sources.push_back(other.mapped());
  std::ranges::sort(sources);
  if (result.fault) {
    for (const int each : sources) give_up(each, *result.fault);
    return;
  }
  const auto index = std::make_shared<const Index>(std::move(result.index).value());
  for (const int each : sources) indexed_.emplace_back(each, index);
  plan_next();
}

void Dispatcher::plan_next() {
  auto [source, index] = std::move(indexed_.front());
  indexed_.pop_front();
  try {
    plan(source, std::move(index));
  } catch (...) {
    return give_up(source, Fault::current());
  }
  if (open_.contains(source)) close_if_done(source);
}

void Dispatcher::plan(int source, std::shared_ptr<const Index> shared) {
  const Index& index = *shared;
  const Selection selection =
      settings_.excerpts ? settings_.excerpts->select(source, index) : settings_.options.selection;
  const std::string& name = sources_[source].name;
  auto frames = select_frames(index, selection);
  if (frames.empty() && selection.keyframes && settings_.excerpts) {
    if (const std::string origin = settings_.excerpts->origin(source); !origin.empty()) {
      has_output_ = true;
      return statistics_.add_warning(
          fmt::format("{}: {} has no key frame in that range", origin, name));
    }
  }
  if (frames.empty()) {
    throw UsageError(fmt::format("{}: no frame is selected; it has {} frames, over {:.3f} s", name,
                                 index.frames(), index.seconds(index.frames())));
  }
  Size size;
  try {
    size = output_size(settings_, *index.stream);
  } catch (const UsageError& error) {
    throw UsageError(name + ": " + error.what());
  }
  SourcePlan plan{source, std::move(shared), std::move(frames), size, selection};
  output_.resample(plan);
  plan.done.resize(plan.frames.size());
  plan.threads = threads_for(plan);
  output_.begin(plan);

  if (!plan.note.empty()) statistics_.add_note(plan.note);
  if (!plan.warning.empty()) statistics_.add_warning(plan.warning);
  const Stream& stream = *plan.index->stream;
  if (!stream.flaw.empty()) {
    statistics_.add_skipped(fmt::format("{}: {}; what is left of it is used", name, stream.flaw));
  }
  const bool flawed = !stream.flaw.empty();
  const std::int64_t to_do = std::count(plan.done.begin(), plan.done.end(), false);
  statistics_.add_resumed(std::ssize(plan.frames) - to_do);
  has_output_ |=
      plan.finished || (to_do < std::ssize(plan.frames) && !settings_.output.is_in_parts());
  unleased_ += to_do;
  planned_frames_ += to_do;
  ++planned_sources_;
  open_.emplace(source, OpenSource{.plan = std::move(plan), .unleased = to_do, .flawed = flawed});
}

/// The codec threads for each task. If there would be fewer tasks than cores, assuming that all
/// sources are like this one, the codecs use the spare cores.
int Dispatcher::threads_for(const SourcePlan& plan) const {
  std::int64_t tasks = 0;
  for (std::size_t first = 0; first < plan.frames.size() && tasks < cores_;
       tasks += std::ssize(sources_)) {
    first += output_.share(plan, first, 1);
  }
  if (tasks >= cores_ || fewest_cores_ == 1) return 1;
  // A codec's threads wait for each other, so it needs more threads than cores.
  return static_cast<int>(
      std::min<std::int64_t>(3 * std::int64_t{cores_} / 2 / tasks, 3 * fewest_cores_ / 2));
}

void Dispatcher::record(const Lease& lease, const Result& result) {
  OpenSource& open = open_.at(lease.source);
  const auto frames = std::span(open.plan.frames).subspan(lease.share->first, lease.share->count);
  --open.leases;
  if (result.fault) {
    Fault fault = *result.fault;
    if (settings_.options.keep_going && fault.is_local()) {
      fault.message += fmt::format("; {} is left unfinished", sources_[lease.source].name);
    }
    if (!open.abandoned || !fault.is_local()) give_up(lease.source, fault);
    open.abandoned = true;
    unleased_ -= std::exchange(open.unleased, 0);
    return;
  }
  statistics_.add_task(sources_[lease.source].name, frames.front(), lease.rank, result);
  has_output_ |= result.frames > 0 && !settings_.output.is_in_parts();
  open.flawed |= !result.skipped.empty();
  if (folder_ && result.skipped.empty()) {
    folder_->journal().done(lease.source, {frames.front(), frames.back()}, result.written);
  }
}

void Dispatcher::close_if_done(int source) {
  const OpenSource& open = open_.at(source);
  if (open.unleased > 0 || open.leases > 0) return;
  if (folder_) folder_->release(source);
  if (folder_ && !open.flawed && !open.abandoned) {
    if (auto step = output_.last_step(open.plan)) {
      last_steps_.emplace_back(source,
                               std::async(std::launch::async, [this, step = std::move(step)] {
                                 return StepResult{step(cancel_), take_stage_times()};
                               }));
    } else {
      folder_->journal().finished(source);
    }
  }
  open_.erase(source);
}

void Dispatcher::give_up(int source, Fault fault) {
  if (const auto& excerpts = settings_.excerpts; excerpts && fault.is_local()) {
    if (const std::string origin = excerpts->origin(source); !origin.empty())
      fault.message = origin + ": " + fault.message;
    excerpts->on_skipped(source);
  }
  if (!settings_.options.keep_going || !fault.is_local()) fault.raise();
  statistics_.add_skipped(fault.message);
}

void Dispatcher::expire(int rank) {
  if (folder_) folder_->revoke(rank);
  std::set<int> touched;
  std::erase_if(leases_, [&](const auto& entry) {
    const Lease& lease = entry.second;
    if (lease.rank != rank) return false;
    if (!lease.share) {
      unindexed_.insert(indexing_.extract(lease.source));
      return true;
    }
    OpenSource& open = open_.at(lease.source);
    --open.leases;
    touched.insert(lease.source);
    if (!open.abandoned) {
      open.returned.push_back(*lease.share);
      open.unleased += static_cast<std::int64_t>(lease.share->count);
      unleased_ += static_cast<std::int64_t>(lease.share->count);
    }
    return true;
  });
  for (const int source : touched) close_if_done(source);
}

bool Dispatcher::has_leases(int rank) const {
  return std::ranges::any_of(leases_, [&](const auto& entry) { return entry.second.rank == rank; });
}

bool Dispatcher::exhausted() const {
  return unindexed_.empty() && indexing_.empty() && indexed_.empty() && unleased_ == 0;
}

bool Dispatcher::finished() {
  while (!last_steps_.empty() && last_steps_.front().second.wait_for(std::chrono::seconds(0)) ==
                                     std::future_status::ready) {
    auto [source, step] = std::move(last_steps_.front());
    last_steps_.pop_front();
    try {
      const StepResult result = step.get();
      statistics_.add_stages(result.stages);
      for (const std::string& warning : result.video.warnings) statistics_.add_warning(warning);
      has_output_ = true;
      folder_->journal().finished(source, result.video.file);
    } catch (...) {
      give_up(source, Fault::current());
    }
  }
  return exhausted() && leases_.empty() && last_steps_.empty();
}

std::int64_t Dispatcher::unplanned_frames() const {
  if (planned_sources_ == 0) return 0;
  return planned_frames_ / planned_sources_ *
         (std::ssize(unindexed_) + std::ssize(indexing_) + std::ssize(same_file_) +
          std::ssize(indexed_));
}

}  // namespace reelfeed
