#include "bench/decode/decode_rate.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <future>
#include <numeric>
#include <set>
#include <thread>
#include <utility>

#include "bench/decode/synthetic_video.hpp"
#include "bench/results/metrics.hpp"
#include "core/host.hpp"
#include "decode/cpu_decoder.hpp"
#include "device/gpu_survey.hpp"
#include "input/index_store.hpp"
#include "plan/spans.hpp"
#include "reelfeed/frame_options.hpp"
#include "run/task.hpp"
#include "runtime/device_choice.hpp"

namespace reelfeed::bench {
namespace {

/// The most frames whose spans are kept; more would only repeat the measurement.
constexpr std::size_t kEnoughFrames = 100'000;

std::vector<Span> spans_of(const std::vector<std::string>& inputs, Device& device) {
  CancelToken cancel;
  std::vector<Span> spans;
  std::size_t total = 0;
  for (const Source& source : find_sources(inputs)) {
    if (total >= kEnoughFrames) break;
    const Index index = index_source(source, cancel);
    const auto refusal = device.refusal(*index.stream);
    if (refusal && device.info().ordinal >= 0) {
      throw InputError(source.name, *refusal + "; use --device cpu");
    }
    std::vector<std::int64_t> frames(index.frames());
    std::iota(frames.begin(), frames.end(), 0);
    total += frames.size();
    for (std::span rest(frames); !rest.empty();) {
      const std::size_t count = share_length(index, rest, 32);
      std::ranges::move(make_spans(index, rest.first(count)), std::back_inserter(spans));
      rest = rest.subspan(count);
    }
  }
  return spans;
}

void check_pixels(Span span, Device& device) {
  if (!span.images.empty()) return;  // JPEG decoders differ slightly.
  span.frames = {span.frames.back()};
  const auto context = device.context();
  const auto rgb_from = [&](Decoder& decoder) {
    CancelToken cancel;
    std::vector<std::uint8_t> pixels;
    decoder.decode(span, cancel, [&](const Frame& frame, std::size_t) {
      const Frame rgb = context->to_host(frame, {});
      pixels.assign(rgb.planes[0].data, rgb.planes[0].data + rgb.format.bytes());
    });
    return pixels;
  };
  CpuDecoder reference;
  if (rgb_from(context->decoder(*span.stream)) != rgb_from(reference)) {
    throw InputError(span.stream->path,
                     fmt::format("frame {} differs from libavcodec's", span.frames[0]));
  }
}

/// Threads that decode the spans round and round.
class Load {
 public:
  Load(const std::vector<Span>& spans, Device& device, int sessions) {
    for (int i = 0; i < sessions; ++i) {
      threads_.push_back(std::async(std::launch::async, [&] { decode(spans, device); }));
    }
  }
  Load(const Load&) = delete;
  Load& operator=(const Load&) = delete;
  ~Load() { cancel_.stop(); }

  bool warm() const { return warm_ == std::ssize(threads_); }
  std::int64_t frames() const { return frames_; }

  /// Sleeps a moment. Throws what stopped a thread.
  void wait() {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    for (auto& thread : threads_) {
      if (thread.wait_for(std::chrono::seconds(0)) == std::future_status::ready) thread.get();
    }
  }

 private:
  void decode(const std::vector<Span>& spans, Device& device) {
    const auto context = device.context();
    for (bool started = false;;) {
      const Span& span = spans[next_++ % spans.size()];
      context->decoder(*span.stream).decode(span, cancel_, [&](const Frame&, std::size_t) {
        context->wait();
        if (!std::exchange(started, true)) ++warm_;
        ++frames_;
      });
    }
  }

  CancelToken cancel_;
  std::atomic<std::size_t> next_{0};
  std::atomic<std::int64_t> frames_{0};
  std::atomic<int> warm_{0};
  std::vector<std::future<void>> threads_;
};

struct Measurement {
  std::vector<double> rates;  ///< Sorted.
  std::optional<double> decoder_load;
  double cores = 0;
};

Measurement measure(Load& load, const DecodeRateOptions& options,
                    const std::function<double()>& read_load) {
  while (!load.warm()) load.wait();
  for (const auto warm = Clock::now(); seconds_since(warm) < options.seconds / 4;) load.wait();
  Measurement result;
  std::vector<double> loads;
  const auto began = Clock::now();
  const double cpu = process_cpu_seconds();
  for (int i = 0; i < options.repeats; ++i) {
    const auto start = Clock::now();
    const std::int64_t frames = load.frames();
    do {
      load.wait();
      loads.push_back(read_load());
    } while (seconds_since(start) < options.seconds || load.frames() == frames);
    result.rates.push_back(static_cast<double>(load.frames() - frames) / seconds_since(start));
  }
  result.cores = (process_cpu_seconds() - cpu) / seconds_since(began);
  std::ranges::sort(result.rates);
  std::ranges::sort(loads);
  if (loads.front() >= 0) result.decoder_load = loads[loads.size() / 2];
  return result;
}

std::vector<int> default_sessions(const DeviceInfo& device) {
  const int most = device.engines > 0 ? 2 * device.engines : usable_cores();
  std::set<int> counts{1, std::max(most / 2, 1), most};
  for (const int count : {2, 4}) counts.insert(std::min(count, most));
  return {counts.begin(), counts.end()};
}

}  // namespace

Table measure_decode_rate(const DecodeRateOptions& options) {
  const auto [device, why_cpu] = choose_device({FrameOptions{.device = options.device}, true}, 0);
  std::optional<SyntheticVideo> synthetic;
  if (options.inputs.empty()) synthetic.emplace();
  const auto spans =
      spans_of(synthetic ? std::vector{synthetic->path().string()} : options.inputs, *device);
  const bool on_gpu = why_cpu.empty();
  if (on_gpu) check_pixels(spans.front(), *device);

  const Stream& stream = *spans.front().stream;
  Table table{
      "decode",
      {{"reelfeed", version()},
       {"device", on_gpu ? device->info().name : fmt::format("cpu ({})", why_cpu)},
       {"input", synthetic ? "synthetic" : fmt::format("{}", fmt::join(options.inputs, " "))},
       {"video",
        fmt::format("{} {}x{}", stream.codec, stream.format.size.width, stream.format.size.height)},
       {"repeats", fmt::format("{} of {} s", options.repeats, options.seconds)}},
      metrics_of("decode"),
      {}};
  const auto read_load = on_gpu ? decoder_load_reader(device->info().ordinal) : [] { return -1.0; };
  double first_rate = 0;
  for (const int sessions :
       options.sessions.empty() ? default_sessions(device->info()) : options.sessions) {
    Load load(spans, *device, sessions);
    const auto [rates, decoder_load, cores] = measure(load, options, read_load);
    const double rate = std::midpoint(rates[(rates.size() - 1) / 2], rates[rates.size() / 2]);
    if (first_rate == 0) first_rate = rate;
    table.rows.push_back({sessions, rate, (rates.back() - rates.front()) / rate, rate / first_rate,
                          decoder_load, cores});
  }
  return table;
}

}  // namespace reelfeed::bench
