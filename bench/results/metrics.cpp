#include "bench/results/metrics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace reelfeed::bench {
namespace {

constexpr std::array<Metric, 21> kKernelMetrics{{
    {"op", "op", "", 0, "The kernel. --list describes each one."},
    {"size", "size", "", 0, "The size of each input frame."},
    {"type", "type", "", 0, "The type of the output's samples."},
    {"batch", "batch", "frames", 0, "The number of frames in one launch."},
    {"block", "block", "", 0, "The launch shape. auto is the one that reelfeed itself uses."},
    {"samples", "samples", "", 0,
     "The number of launches that were timed one by one. It varies, since a steady kernel "
     "converges "
     "after few and a slow one runs out of time."},
    {"stop", "stopped", "", 0,
     "Why no more samples were taken: converged (50 or more, and an interval within the precision "
     "or the timer's resolution), out of time, or sample limit."},
    {"cpu_time", "CPU us", "us", 1,
     "The time of one launch by the host's clock. For a GPU, that includes launching and waiting. "
     "The CPU's "
     "caches are not flushed; raise the batch until the data no longer fits in them.",
     "median(CPU samples)"},
    {"cpu_noise", "CPU noise", "%", 1,
     "How much those samples scatter; for normal ones, their relative standard deviation. One wild "
     "sample cannot move it. Under 10 samples it reads 'too few samples', and 'near zero' if the "
     "median is within the scatter or the timer's resolution.",
     "1.4826 × median(abs(sample - median)) / median"},
    {"gpu_time", "GPU us", "us", 1,
     "The time of one cold launch by the GPU's events: the L2 cache is flushed, and the stream is "
     "held until "
     "the launch is queued, so its latency is left out. The columns that follow use this time, or "
     "without a GPU the CPU's.",
     "median(GPU samples)"},
    {"gpu_noise", "GPU noise", "%", 1, "The same as CPU noise, for the GPU's samples.",
     "1.4826 × median(abs(sample - median)) / median"},
    {"low", "low us", "us", 1,
     "The interval of the median starts here. It covers the 95% confidence interval, the drift "
     "during the run, and the timer's resolution of 0.5 us on a GPU.",
     "min(quantile(0.5 - 0.98 / sqrt(samples)), medians of the run's fifths, median - resolution)"},
    {"high", "high us", "us", 1, "The interval of the median ends here.",
     "max(quantile(0.5 + 0.98 / sqrt(samples)), medians of the run's fifths, median + resolution)"},
    {"mean", "mean us", "us", 1, "The mean of all samples. Outliers move it away from the median.",
     "sum(samples) / samples"},
    {"outliers", "outliers", "", 0,
     "Samples far from the rest, as when another process took the device. None is dropped.",
     "count(abs(sample - median) > 5 × max(noise × median, resolution))"},
    {"elements", "Gelem/s", "1e9/s", 2, "Elements a second; for reelfeed's kernels, input pixels.",
     "elements / time"},
    {"bandwidth", "GB/s", "GB/s", 1,
     "Memory bandwidth. Each byte of input and output counts once, however often the kernel "
     "touches it.",
     "(bytes read + bytes written) / time"},
    {"of_peak", "of peak", "%", 1,
     "The bandwidth as a share of what the memory's clock and bus width allow. No kernel gets all "
     "of it, and a launch of a "
     "few microseconds gets little.",
     "bandwidth / (2 × memory clock × bus bytes)"},
    {"of_copy", "of copy", "%", 1,
     "The speed as a share of that of a plain copy that moves as many bytes, measured the same "
     "way. A kernel that mostly reads "
     "can pass 100%.",
     "copy's time / time"},
    {"batch_time", "batch us", "us", 1,
     "The time of one among many launches that run back to back, with warm caches and no gaps: a "
     "busy pipeline's best "
     "case.",
     "time of N launches / N"},
    {"clock", "clock", "%", 0,
     "The GPU's clock during the samples. It is read, never set. Samples under 75% are taken "
     "again; that, or a mean under 90%, gives a warning.",
     "mean clock / default clock"},
}};

constexpr std::array<Metric, 5> kCompareMetrics{{
    {"kernel", "kernel", "", 0, "The kernel's op, size, type, batch and block."},
    {"before", "before us", "us", 1, "Its median time in the first file."},
    {"after", "after us", "us", 1, "Its median time in the second file."},
    {"change", "change", "%", 1, "The change in time. Above 0, the kernel has become slower.",
     "after / before - 1"},
    {"verdict", "verdict", "", 0,
     "Faster or slower if the intervals do not overlap and the change is over the threshold; "
     "otherwise the same."},
}};

constexpr std::array<Metric, 6> kDecodeMetrics{{
    {"sessions", "sessions", "", 0,
     "The number of decoders at work at once. Each has its own thread and its own GOPs."},
    {"rate", "frames/s", "frames/s", 0,
     "Frames read, decoded and mapped, over wall time: the median of the repeats, after a "
     "warm-up.",
     "median(frames / seconds)"},
    {"spread", "spread", "%", 1, "The fastest repeat less the slowest, over the median.",
     "(max rate - min rate) / median rate"},
    {"speed_up", "speed-up", "", 2, "The rate over that of the first row.", "rate / first rate"},
    {"decoder_load", "NVDEC busy", "%", 0,
     "NVML's figure for all decode engines together, other processes included. One engine of seven "
     "is 14%."},
    {"cores", "CPU cores", "cores", 1, "This process's CPU time over wall time.",
     "CPU seconds / seconds"},
}};

constexpr std::array<Metric, 14> kIoMetrics{{
    {"start_seconds", "at s", "s", 0, "When this setting started, as in the plot."},
    {"drive", "drive", "", 0,
     "The drive's disks or its server, \"memory\" for tmpfs, or \"total\"."},
    {"device", "to", "", 0, "Where the bytes went."},
    {"setting", "setting", "", 0,
     "\"tuned\" if the reader chose the setting, whose final values are shown, or \"pinned\" if "
     "the sweep set it."},
    {"backend", "back end", "", 0, "io_uring, a pool of threads that call pread, or cuFile."},
    {"threads", "threads", "threads", 0,
     "The reader's threads, including the one that waits for a GPU."},
    {"depth", "depth", "requests", 0, "Requests in flight."},
    {"request_kib", "KiB", "KiB", 0, "The size of a request."},
    {"bandwidth", "GB/s", "GB/s", 2,
     "The rate at which bytes arrived in the target memory: the median of the repeats.",
     "median(bytes / seconds) / 1e9"},
    {"spread", "spread", "%", 0, "The fastest repeat less the slowest, over the median.",
     "(max rate - min rate) / median rate"},
    {"latency_p50", "p50 ms", "ms", 2, "Half of the requests were answered within this."},
    {"latency_p90", "p90 ms", "ms", 2, "90% of the requests were answered within this."},
    {"latency_p99", "p99 ms", "ms", 2, "99% of the requests were answered within this."},
    {"cores", "cores", "cores", 2,
     "CPU time over wall time: of the drive's threads, and in total of the whole process.",
     "CPU seconds / seconds"},
}};

constexpr std::array<Metric, 9> kSimulatedMetrics{{
    {"scenario", "simulated", "", 0, "The set of modelled drives that are read at once."},
    {"drive", "drive", "", 0, "One drive of that set, or \"total\"."},
    {"possible", "can give", "GB/s", 2, "The model's mean bandwidth, in GB/s."},
    {"bandwidth", "GB/s", "GB/s", 2,
     "The rate from the first request to the last answer, tuning included.",
     "bytes / seconds / 1e9"},
    {"share", "share", "%", 1, "The share of the possible bandwidth that was reached.",
     "bandwidth / possible"},
    {"depth", "depth", "requests", 0, "Requests in flight, as tuned at the end."},
    {"request_kib", "KiB", "KiB", 0, "The size of a request, as tuned at the end."},
    {"in_flight", "MB in flight", "MB", 1, "The bytes in flight at the end.", "depth × size"},
    {"knee", "knee MB", "MB", 1,
     "The fewest bytes in flight that keep the drive busy: its bandwidth times the latency of a "
     "single request.",
     "possible × latency"},
}};

constexpr std::array<Metric, 9> kNetworkMetrics{{
    {"setting", "setting", "", 0,
     "\"tuned\" if the queue chose its depth, whose final value is shown, or \"pinned\" if the "
     "sweep set it."},
    {"depth", "depth", "requests", 0, "Requests in flight, each on a connection of its own."},
    {"request_kib", "KiB", "KiB", 0, "The mean size of a request. None is larger than its object."},
    {"bandwidth", "MB/s", "MB/s", 1, "The rate at which bytes arrived: the median of the repeats.",
     "median(bytes / seconds) / 1e6"},
    {"request_rate", "requests/s", "1/s", 0, "A clip from one GOP takes one request.",
     "bandwidth / size"},
    {"spread", "spread", "%", 0, "The fastest repeat less the slowest, over the median.",
     "(max rate - min rate) / median rate"},
    {"latency_p50", "p50 ms", "ms", 1, "Half of the requests had their last byte within this."},
    {"latency_p99", "p99 ms", "ms", 1, "99% of the requests had their last byte within this."},
    {"retries", "retries", "", 0, "Requests that failed in passing, and were made again."},
}};

struct Registered {
  std::string_view benchmark;
  const char* command;
  std::span<const Metric> metrics;
};

constexpr std::array<Registered, 6> kRegistry{
    {{"kernels", "kernels", kKernelMetrics},
     {"compare", "compare", kCompareMetrics},
     {"decode", "decode", kDecodeMetrics},
     {"io", "io", kIoMetrics},
     {"io-network", "io URL", kNetworkMetrics},
     {"io-simulated", "io --simulate", kSimulatedMetrics}}};

}  // namespace

std::span<const Metric> metrics_of(std::string_view benchmark) {
  return kRegistry
      .at(std::ranges::find(kRegistry, benchmark, &Registered::benchmark) - kRegistry.begin())
      .metrics;
}

std::string metrics_page() {
  std::string page =
      "# Metrics\n\n`reelfeed bench metrics` prints this page. It explains every column of the "
      "[benchmarks](benchmarks.md). The key is the name of a column in `--columns`, CSV and JSON. "
      "The heading is its name in a printed table.\n";
  for (const Registered& entry : kRegistry) {
    page += fmt::format(
        "\n## bench {}\n\n| key | heading | unit | formula | meaning |\n| --- | --- | --- | --- | "
        "--- |\n",
        entry.command);
    for (const Metric& m : entry.metrics) {
      page += fmt::format("| `{}` | {} | {} | {} | {} |\n", m.key, m.heading, m.unit, m.formula,
                          m.meaning);
    }
  }
  return page;
}

}  // namespace reelfeed::bench
