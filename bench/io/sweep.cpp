#include "bench/io/sweep.hpp"

#include <fmt/format.h>

#include <numeric>
#include <set>

#include "bench/io/load.hpp"
#include "bench/results/metrics.hpp"
#include "core/host.hpp"
#include "reelfeed/system.hpp"

namespace reelfeed::bench {
namespace {

struct IoResult {
  DriveStatus drive;  ///< At the end.
  std::string device{};
  bool tuned = false;
  std::vector<double> rates{};
  Latencies latencies{};
  double cores = 0;

  double rate() const {
    auto sorted = rates;
    std::ranges::sort(sorted);
    return std::midpoint(sorted[(sorted.size() - 1) / 2], sorted[sorted.size() / 2]);
  }
  double spread() const {
    const auto [least, most] = std::ranges::minmax(rates);
    return (most - least) / rate();
  }
  std::int64_t in_flight() const { return drive.setting.depth * drive.setting.request_bytes; }
};

template <typename T>
std::vector<T> or_usual(const std::vector<T>& given, std::vector<T> usual) {
  return given.empty() ? std::move(usual) : given;
}

std::int64_t byte_count(const char* flag, const std::string& text) {
  if (const auto bytes = parse_byte_count(text); bytes && *bytes > 0) return *bytes;
  throw UsageError(fmt::format("{} {}: expected a size such as 128K, 4M or 1G", flag, text));
}

template <typename Try>
std::string why_not(Try attempt) {
  try {
    attempt();
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

class IoSweep {
 public:
  explicit IoSweep(const IoOptions& options) : options_(options) {
    table_.conditions = {{"reelfeed", version()},
                         {"repeats", fmt::format("{} of {} s", options.repeats, options.seconds)}};
    choose_devices();
    settings_.push_back({.cache = "direct"});
    if (!options.tuned_only) choose_settings();
  }

  Table run(const std::function<void(std::size_t, std::size_t)>& progress) {
    const IoInputs inputs(options_.paths, byte_count("--scratch", options_.scratch));
    for (const auto& [drive, files] : inputs.drives()) {
      table_.conditions.emplace_back(drive, inputs.describe(drive));
      table_.series.push_back({drive, "bandwidth"});
    }
    std::size_t number = 0;
    for (const std::string& device : devices_) {
      IoTargets targets(inputs, parse_read_device(device));
      if (number == 0) began_ = Clock::now();
      for (const ReaderOptions& setting : settings_) {
        progress(++number, devices_.size() * settings_.size());
        if (setting.backend != "cufile" || device != "cpu") measure(targets, setting, device);
      }
      for (const auto& [drive, files] : inputs.drives()) recommend(drive, device);
    }
    return table_;
  }

 private:
  void choose_devices() {
    devices_ = or_usual(options_.devices, {"cpu"});
    for (const std::string& device : devices_) {
      if (const int gpu = parse_read_device(device); gpu != kHost) require_gpu(gpu);
    }
    if (!options_.devices.empty()) return;
    const std::string reason = why_not([] { require_gpu(0); });
    if (reason.empty()) devices_.emplace_back("cuda");
    if (!reason.empty()) table_.conditions.emplace_back("no GPU", reason);
  }

  void choose_settings() {
    std::vector<std::string> usual{"uring", "pread"};
    if (const std::string reason = why_not([] { const Uring trial; }); !reason.empty()) {
      table_.conditions.emplace_back("no io_uring", reason);
      usual = {"pread"};
    }
    for (const std::string& backend : or_usual(options_.backends, usual)) {
      const bool pool = backend != "uring";
      std::set<std::pair<int, int>> shapes;
      for (const int depth : or_usual(options_.depths, {1, 4, 16, 64})) {
        for (const int threads :
             or_usual(options_.threads, pool ? std::vector{depth} : std::vector{1, 2})) {
          // A pool's threads each wait for one request, and a ring needs one to wait for.
          const int used = std::min(threads, depth);
          shapes.emplace(used, pool ? used : depth);
        }
      }
      for (const auto& [threads, depth] : shapes) {
        for (const std::string& size : or_usual(options_.sizes, {"128K", "1M", "4M"})) {
          settings_.push_back({backend, "direct", threads, depth, byte_count("--size", size)});
          const ReadService trial(settings_.back());
        }
      }
    }
  }

  /// Lets the load run, and notes its course for the plot. It takes longer than `seconds` if a
  /// drive has not finished a read by then.
  std::vector<DriveStatus> watch(IoLoad& load, double seconds) {
    const int steps = std::clamp(static_cast<int>(seconds / 0.1), 1, 50);
    const auto first = load.status();
    const auto has_read = [](const DriveStatus& then, const DriveStatus& now) {
      return now.totals.bytes > then.totals.bytes &&
             now.totals.latencies.count() > then.totals.latencies.count();
    };
    auto before = first;
    for (int step = 0;
         step < steps || !std::equal(first.begin(), first.end(), before.begin(), has_read);
         ++step) {
      const auto start = Clock::now();
      std::this_thread::sleep_for(std::chrono::duration<double>(seconds / steps));
      auto after = load.status();
      for (std::size_t i = 0; i < std::min(after.size(), before.size()); ++i) {
        const auto series = std::ranges::find(table_.series, after[i].name, &Series::name);
        if (series == table_.series.end()) throw Error("a file has moved to " + after[i].name);
        series->seconds.push_back(seconds_since(began_));
        series->values.push_back(gigabytes(before[i], after[i]) / seconds_since(start));
      }
      before = std::move(after);
    }
    return before;
  }

  static double gigabytes(const DriveStatus& before, const DriveStatus& after) {
    return static_cast<double>(after.totals.bytes - before.totals.bytes) / 1e9;
  }

  void measure(IoTargets& targets, const ReaderOptions& setting, const std::string& device) {
    const bool tuned = setting.depth == 0;
    const double start_seconds = seconds_since(began_);
    IoLoad load(targets, setting);
    const auto first = watch(load, options_.seconds * (tuned ? 1 : 0.5));
    const auto start = Clock::now();
    const double cpu = process_cpu_seconds();

    std::vector<IoResult> results(first.size());
    auto before = first;
    auto mark = start;
    for (int repeat = 0; repeat < options_.repeats; ++repeat) {
      const auto after = watch(load, options_.seconds);
      const double seconds = seconds_since(mark);
      mark = Clock::now();
      for (std::size_t i = 0; i < results.size(); ++i) {
        results[i].rates.push_back(gigabytes(before[i], after[i]) / seconds);
      }
      before = after;
    }

    const double seconds = seconds_since(start);
    IoResult total{
        {"total", "", "", 0, {0, 0}, {}}, device, tuned, std::vector<double>(options_.repeats)};
    total.cores = (process_cpu_seconds() - cpu) / seconds;
    for (std::size_t i = 0; i < results.size(); ++i) {
      IoResult& result = results[i];
      result = {before[i],
                device,
                tuned,
                result.rates,
                before[i].totals.latencies,
                (before[i].cpu_seconds - first[i].cpu_seconds) / seconds};
      result.latencies.merge(first[i].totals.latencies, -1);
      add_row(result, start_seconds);
      add_notes(result);
      results_.push_back(result);
      total.drive.threads += result.drive.threads;
      total.latencies.merge(result.latencies);
      std::ranges::transform(total.rates, result.rates, total.rates.begin(), std::plus());
    }
    if (results.size() > 1) add_row(total, start_seconds);
  }

  void add_row(const IoResult& result, double start_seconds) {
    const DriveStatus& drive = result.drive;
    const auto given = [](auto value) { return value > 0 ? Cell(value) : Cell(); };
    const auto latency = [&](double share) {
      return given(1e3 * result.latencies.percentile(share));
    };
    table_.rows.push_back({start_seconds, drive.name, result.device,
                           std::string(result.tuned ? "tuned" : "pinned"), drive.backend,
                           drive.threads, given(drive.setting.depth),
                           given(drive.setting.request_bytes >> 10), result.rate(), result.spread(),
                           latency(0.5), latency(0.9), latency(0.99), result.cores});
  }

  void add_notes(const IoResult& result) {
    const DriveStatus& drive = result.drive;
    const auto note = [&](const std::string& name, const std::string& text) {
      auto& notes = table_.conditions;
      if (std::ranges::none_of(notes, [&](const auto& old) { return old.first == name; })) {
        notes.emplace_back(name, text);
      }
    };
    if (!drive.note.empty()) {
      note(fmt::format("{} to {} by {}", drive.name, result.device, drive.backend), drive.note);
    }
    if (drive.name != Drive::memory().name && drive.backend != "cufile" &&
        drive.direct_bytes < drive.totals.bytes) {
      note(drive.name + " refuses direct I/O", "its figures may be those of the page cache");
    }
  }

  void recommend(const std::string& drive, const std::string& device) {
    std::vector<const IoResult*> rows;
    for (const IoResult& result : results_) {
      if (result.drive.name == drive && result.device == device) rows.push_back(&result);
    }
    const IoResult& tuned = *rows.front();
    if (rows.size() > 1) rows.erase(rows.begin());
    const double best = std::ranges::max(rows, {}, &IoResult::rate)->rate();
    // The best of many noisy figures is partly luck.
    std::ranges::sort(rows, {}, &IoResult::spread);
    const double slack = std::clamp(rows[rows.size() / 2]->spread(), 0.03, 0.15);
    std::erase_if(rows, [&](const IoResult* row) { return row->rate() < (1 - slack) * best; });
    const IoResult& knee = *std::ranges::min(
        rows, {}, [](const IoResult* row) { return std::pair(row->in_flight(), row->cores); });

    const auto& [depth, request_bytes] = knee.drive.setting;
    const double latency = knee.latencies.mean();
    std::string text = fmt::format(
        "backend={},threads={},depth={},request={}\n  {:.2f} GB/s × {:.2f} ms = {:.1f} MB in "
        "flight.",
        knee.drive.backend,
        knee.drive.threads - (device != "cpu" && knee.drive.backend != "cufile" ? 1 : 0), depth,
        byte_count_text(request_bytes), knee.rate(), 1e3 * latency, 1e3 * knee.rate() * latency);
    if (!knee.tuned) {
      text += fmt::format(
          " No setting with less comes within {:.0f}% of the best, {:.2f} GB/s.\n  Tuned, with no "
          "settings given, it reads {:.2f} GB/s: {:.0f}% of that.",
          100 * slack, best, tuned.rate(), 100 * tuned.rate() / best);
    }
    table_.findings.emplace_back(fmt::format("recommended for {} to {}", drive, device), text);
  }

  const IoOptions& options_;
  std::vector<std::string> devices_;
  std::vector<ReaderOptions> settings_;
  Clock::time_point began_;
  std::vector<IoResult> results_;
  Table table_{"io", {}, metrics_of("io"), {}};
};

}  // namespace

Table sweep_io(const IoOptions& options,
               const std::function<void(std::size_t, std::size_t)>& progress) {
  return IoSweep(options).run(progress);
}

}  // namespace reelfeed::bench
