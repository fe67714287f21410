#include "run/execution.hpp"

#include <fmt/core.h>

#include "input/index_store.hpp"
#include "plan/spans.hpp"

namespace reelfeed {
namespace {

/// A video output cannot skip frames.
bool may_skip(const Settings& settings) {
  return settings.options.keep_going && !settings.output.is_in_parts();
}

class Execution {
 public:
  Execution(const Task& task, SpanDecoder& decoder, RunContext& job, Result& result)
      : task_(task),
        decoder_(decoder),
        run_(job),
        result_(result),
        context_(decoder.context()),
        sink_(open_sink(job.settings, task, job.raw, job.cancel, &result.written)) {}
  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;
  ~Execution() { wait_for_shared(); }

  void run() {
    if (!sink_) {
      run_.frames += result_.frames = task_.frames();
      return;
    }
    if (sink_->takes_rough_frames()) decoder_.allow_rough_frames();
    for (const Span& span : task_.spans) complete(span);
    wait_for_shared();
    if (shared_failure_) std::rethrow_exception(shared_failure_);
    sink_->finish();
  }

 private:
  void complete(const Span& span) {
    const std::int64_t first = next_;
    while (next_ < first + std::ssize(span.frames)) attempt(without_first(span, next_ - first));
  }

  void attempt(const Span& span) {
    const std::int64_t first = next_;
    const auto rest = [&] { return std::span(span.frames).subspan(next_ - first); };
    const LossHandler on_loss = [&](std::size_t count, const InputError& why) {
      leave_out(rest().first(count), why.what());
    };
    const FrameHandler on_frame = [&](const Frame& frame, std::size_t i) {
      take(frame, span.frames[i], span.images.empty() ? span.stream->path : span.images[i]);
    };
    try {
      decoder_.decode(span, on_frame, may_skip(run_.settings) ? on_loss : nullptr);
    } catch (const InputError& error) {
      if (!may_skip(run_.settings)) throw;
      if (rest().empty()) return;
      if (!span.images.empty()) {
        skip(next_, rest().first(1), error.what());
        ++next_;
      } else if (span.starts.size() > 1) {
        // Retry each GOP alone: the decoder may also have held back good frames before the damage.
        for (const Span& gop : split_into_gops(without_first(span, next_ - first))) {
          complete(gop);
        }
      } else {
        leave_out(rest(), error.what());
      }
    }
  }

  /// Skips the next frames of a video input, and reports them.
  void leave_out(std::span<const std::int64_t> frames, std::string why) {
    if (frames.size() == 1) why += fmt::format("; frame {} is left out", frames.front());
    if (frames.size() > 1) {
      why += fmt::format("; frames {} to {} are left out", frames.front(), frames.back());
    }
    skip(next_, frames, why);
    next_ += std::ssize(frames);
  }

  void take(const Frame& frame, std::int64_t number, const std::string& file) {
    count_decoder(frame);
    const std::int64_t place = next_++;
    const bool in_order = run_.settings.output.format == OutputFormat::video;
    if (frame.owner && !in_order && share(frame, number, place, file)) return;
    deliver(context_, frame, number, place, file);
  }

  bool share(const Frame& frame, std::int64_t number, std::int64_t place, const std::string& file) {
    std::unique_lock lock(mutex_);
    if (shared_failure_) std::rethrow_exception(shared_failure_);
    lock.unlock();
    const bool taken = run_.share({[this, frame, number, place, file](WorkerContext& context) {
                                     deliver(context, frame, number, place, file);
                                   },
                                   [this](const std::exception_ptr& failure) {
                                     const std::lock_guard done(mutex_);
                                     if (!shared_failure_) shared_failure_ = failure;
                                     add(result_.stages, take_stage_times());
                                     ++shared_ended_;
                                     ended_.notify_one();
                                   }});
    if (taken) ++shared_;
    return taken;
  }

  void deliver(WorkerContext& context, const Frame& frame, std::int64_t number, std::int64_t place,
               const std::string& file) {
    try {
      sink_->put(context, frame, number, place);
    } catch (const UsageError& error) {  // An operation does not fit a frame of another size.
      const std::string message = fmt::format("{}, frame {}: {}", file, number, error.what());
      if (!may_skip(run_.settings)) throw UsageError(message);
      return skip(place, {&number, 1}, message);
    }
    ++run_.frames;
    const std::lock_guard lock(mutex_);
    ++result_.frames;
  }

  void skip(std::int64_t place, std::span<const std::int64_t> frames, const std::string& why) {
    for (std::int64_t i = 0; i < std::ssize(frames); ++i) sink_->omit(place + i);
    const std::lock_guard lock(mutex_);
    result_.skipped.push_back(why);
  }

  void count_decoder(const Frame& frame) {
    const Stream& stream = *task_.spans.front().stream;
    const Route& route = decoder_.route();
    const bool images = stream.access == Access::images;
    const bool declined = route.on_device && images && !frame.on_device;
    const char* name = !route.on_device || declined ? "cpu" : images ? "nvjpeg" : "nvdec";
    auto& uses = result_.decoders;
    if (uses.empty() || uses.back().decoder != name) {
      uses.push_back(
          {stream.path, name, declined ? "nvJPEG does not take the image" : route.reason});
    }
    ++uses.back().frames;
  }

  void wait_for_shared() {
    std::unique_lock lock(mutex_);
    ended_.wait(lock, [&] { return shared_ended_ == shared_; });
  }

  const Task& task_;
  SpanDecoder& decoder_;
  RunContext& run_;
  Result& result_;
  WorkerContext& context_;
  std::unique_ptr<FrameSink> sink_;
  std::int64_t next_ = 0;    ///< The index of the next frame within the task.
  std::int64_t shared_ = 0;  ///< The frames that other threads took.

  std::mutex mutex_;
  std::condition_variable ended_;
  std::int64_t shared_ended_ = 0;
  std::exception_ptr shared_failure_;
};

template <typename Work>
Result execute(const Task& task, Work work) {
  const auto start = Clock::now();
  Result result;
  result.task = task.id;
  take_stage_times();
  try {
    work(result);
  } catch (...) {
    result.fault = Fault::current();
  }
  add(result.stages, take_stage_times());
  result.seconds = seconds_since(start);
  return result;
}

}  // namespace

Result execute_indexing(const Task& task, const Settings& settings, CancelToken& cancel) {
  return execute(task, [&](Result& result) {
    const RunOptions& options = settings.options;
    result.index = index_source(
        task.source, cancel,
        {options.stream, may_skip(settings), settings.image_rate, options.index_cache});
  });
}

Result execute_spans(const Task& task, SpanDecoder& decoder, RunContext& job) {
  return execute(task, [&](Result& result) { Execution(task, decoder, job, result).run(); });
}

}  // namespace reelfeed
