#include "bench/kernels/harness.hpp"

#include <fmt/core.h>

#include "bench/results/metrics.hpp"
#include "core/random.hpp"
#include "reelfeed/frame_options.hpp"
#include "reelfeed/system.hpp"
#include "runtime/decode_options.hpp"

namespace reelfeed::bench {
namespace {

constexpr const char* kTooFew = "too few samples";

std::unique_ptr<KernelDevice> open_kernels(const std::string& device) {
  const DecodeOptions chosen(FrameOptions{.device = device}, true);
  try {
    if (chosen.device != DeviceChoice::cpu) return open_gpu_kernels(chosen.gpu.value_or(0));
  } catch (const DeviceError&) {
    if (chosen.device == DeviceChoice::cuda) throw;
  }
  return open_cpu_kernels();
}

Cell noise_cell(const Summary& summary) {
  return summary.noise ? Cell(*summary.noise)
                       : Cell(std::string(summary.low ? "near zero" : kTooFew));
}

Cell microseconds(std::optional<double> seconds) {
  return seconds ? Cell(*seconds * 1e6) : Cell(std::string(kTooFew));
}

}  // namespace

KernelHarness::KernelHarness(const std::string& device, const StoppingRule& rule)
    : KernelHarness(open_kernels(device), rule) {}

KernelHarness::KernelHarness(std::unique_ptr<KernelDevice> device, const StoppingRule& rule)
    : rule_(rule),
      device_(std::move(device)),
      table_{"kernels",
             {{"reelfeed", version()},
              {"device", device_->name()},
              {"stops at", fmt::format("±{:g}%, {:g} s or {} samples", 100 * rule.precision,
                                       rule.seconds, rule.samples)}},
             metrics_of("kernels"),
             {}} {
  if (!(rule.precision >= 0 && rule.seconds > 0 && rule.samples >= 1)) {
    throw UsageError("a stopping rule needs a precision of 0 or more, some time, and a sample");
  }
}

double KernelHarness::copy_seconds(double bytes) {
  if (const auto found = copies_.find(bytes); found != copies_.end()) return found->second;
  const auto half = static_cast<std::int64_t>(bytes / 2);
  const Tensor from = Tensor::empty({half}, DType::uint8, device_->ordinal());
  const Tensor to = Tensor::empty({half}, DType::uint8, device_->ordinal());
  Random random{1};
  std::vector<std::uint8_t> noise(1 << 22);
  for (std::uint8_t& byte : noise) byte = random.bits();
  device_->fill(from, noise);
  Stopper stopper(rule_, device_->resolution());
  const Samples samples = device_->time([&] { device_->copy(from, to); }, stopper, rule_.seconds);
  return copies_[bytes] = summarise(samples.gpu.empty() ? samples.cpu : samples.gpu, 0).median;
}

void KernelHarness::measure(const Work& work, const std::function<void()>& launch) {
  Stopper stopper(rule_, device_->resolution());
  const Samples samples = device_->time(launch, stopper, rule_.seconds);
  const bool on_gpu = !samples.gpu.empty();
  const Summary cpu = summarise(samples.cpu, device_->resolution());
  const Summary time = on_gpu ? summarise(samples.gpu, device_->resolution()) : cpu;
  const auto only_if = [](bool known, const Cell& cell) { return known ? cell : Cell(); };
  const bool timed = time.median > device_->resolution();
  const bool moves = timed && work.bytes >= 2;
  table_.add_row(
      {{"op", work.op},
       {"size", work.size},
       {"type", work.type},
       {"batch", work.batch},
       {"block", work.block},
       {"samples", samples.cpu.size()},
       {"stop", std::string(stopper.reason())},
       {"cpu_time", microseconds(cpu.median)},
       {"cpu_noise", noise_cell(cpu)},
       {"gpu_time", only_if(on_gpu, microseconds(time.median))},
       {"gpu_noise", only_if(on_gpu, noise_cell(time))},
       {"low", microseconds(time.low)},
       {"high", microseconds(time.high)},
       {"mean", microseconds(time.mean)},
       {"outliers", only_if(time.low.has_value(), time.outliers)},
       {"elements", only_if(timed && work.elements > 0, work.elements / time.median / 1e9)},
       {"bandwidth", only_if(moves, work.bytes / time.median / 1e9)},
       {"of_peak",
        only_if(moves && on_gpu, work.bytes / time.median / samples.peak_bytes_per_second)},
       {"of_copy", moves ? Cell(copy_seconds(work.bytes) / time.median) : Cell()},
       {"batch_time", microseconds(samples.batch)},
       {"clock", only_if(samples.clock_share > 0, samples.clock_share)}});
  if (samples.throttled > 0 || (samples.clock_share > 0 && samples.clock_share < 0.9)) {
    table_.findings.emplace_back(fmt::format("warning for row {}", table_.rows.size()),
                                 fmt::format("the GPU was throttled: it ran at {:.0f}% of its "
                                             "default clock, and {} slower samples were left out",
                                             100 * samples.clock_share, samples.throttled));
  }
}

struct KernelBenchmark::Impl {
  KernelHarness harness;
};

KernelBenchmark::KernelBenchmark(const std::string& device, const StoppingRule& rule)
    : impl_(new Impl{{device, rule}}) {}
KernelBenchmark::~KernelBenchmark() = default;

void KernelBenchmark::measure(const Work& work, const std::function<void(CUstream_st*)>& launch) {
  impl_->harness.measure(work, [&] { launch(impl_->harness.device().stream()); });
}

std::string KernelBenchmark::to_text() const { return impl_->harness.table().to_text(); }

void KernelBenchmark::save(const std::string& file) const {
  check_results_file(file);
  impl_->harness.table().save(file);
}

}  // namespace reelfeed::bench
