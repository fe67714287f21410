#include "bench/io/simulation.hpp"

#include <fmt/core.h>

#include <map>
#include <random>

#include "bench/results/metrics.hpp"
#include "reelfeed/system.hpp"
#include "storage/drive_queue.hpp"

namespace reelfeed::bench {
namespace {

constexpr double kSimulatedSeconds = 10;

/// A request waits out the latency, and cannot go faster than one stream; all share the bandwidth.
struct DriveModel {
  const char* name;
  double bandwidth;
  double latency;
  double stream_bandwidth;
  Drive::Kind kind = Drive::Kind::disk;
  double slows_to = 1;  ///< Of its speed, from half time on, with 3 ms more of latency.
  double wobble = 0;    ///< The bandwidth strays by up to this, anew every 30 ms.
};

class SimulatedDrive {
 public:
  SimulatedDrive(const DriveModel& model, unsigned seed)
      : model_(model), random_(seed), queue_(tuning_range({model.name, model.kind}, {0, 0})) {
    for (int i = 0; i * kWobbleSeconds < 4 * kSimulatedSeconds; ++i) {
      wobbles_.push_back(1 + model.wobble * (2 * uniform() - 1));
    }
  }

  /// Lists as many files as it could give in the time.
  void add_files() {
    constexpr std::int64_t kFileBytes = 100'000'000;
    for (auto left = static_cast<std::int64_t>(possible(kSimulatedSeconds) * kSimulatedSeconds);
         left > 0; left -= kFileBytes) {
      queue_.add(std::make_shared<ReadJob>(ReadJob{.size = std::min(left, kFileBytes)}), {});
    }
  }

  void run() {
    // A request is in `waiting` until its data could start to flow, and is answered in that order.
    std::multimap<double, ReadRequest> waiting;
    while (!queue_.idle()) {
      while (queue_.ready()) {
        ReadRequest request = queue_.take(now_);
        const double delay = lead_time(request.size) * (0.7 + 0.6 * uniform());
        waiting.emplace(now_ + delay, std::move(request));
      }
      const auto next = waiting.extract(waiting.begin());
      const ReadRequest& request = next.mapped();
      now_ = std::max(now_, next.key());
      now_ += kCommandSeconds + static_cast<double>(request.size) / bandwidth(now_);
      queue_.answered(request, now_);
      queue_.finished(request, nullptr, now_);
    }
  }

  double seconds() const { return now_; }
  double bytes() const { return static_cast<double>(queue_.totals().bytes); }
  QueueSetting setting() const { return queue_.tuner().best(); }
  double knee_bytes() const {
    const auto size = setting().request_bytes;
    return model_.bandwidth * pace(now_) * lead_time(size) + static_cast<double>(size);
  }

  /// The mean bandwidth until `end`.
  double possible(double end) const {
    constexpr int kSteps = 10'000;
    double sum = 0;
    for (int i = 0; i < kSteps; ++i) sum += bandwidth((i + 0.5) * end / kSteps);
    return sum / kSteps;
  }

 private:
  static constexpr double kCommandSeconds = 1e-6;
  static constexpr double kWobbleSeconds = 0.03;

  /// Not a standard distribution, whose values differ between libraries.
  double uniform() { return static_cast<double>(random_()) / std::mt19937::max(); }
  double pace(double time) const { return time < kSimulatedSeconds / 2 ? 1 : model_.slows_to; }
  double bandwidth(double time) const {
    const auto step = static_cast<std::size_t>(time / kWobbleSeconds);
    return model_.bandwidth * pace(time) * wobbles_[step % wobbles_.size()];
  }
  double lead_time(std::int64_t size) const {
    const double slower = 1 / model_.stream_bandwidth - 1 / model_.bandwidth;
    return model_.latency + (pace(now_) < 1 ? 3e-3 : 0) +
           static_cast<double>(size) * slower / pace(now_);
  }

  DriveModel model_;
  std::mt19937 random_;
  std::vector<double> wobbles_;
  DriveQueue queue_;
  double now_ = 0;
};

void simulate_scenario(Table& table, const std::string& scenario,
                       const std::vector<DriveModel>& models) {
  double bytes = 0;
  double end = 0;
  std::vector<SimulatedDrive> drives;
  drives.reserve(models.size());
  for (const DriveModel& model : models) {
    // Queues share nothing, so each can have the clock to itself.
    SimulatedDrive& drive = drives.emplace_back(model, table.rows.size());
    drive.add_files();
    drive.run();
    bytes += drive.bytes();
    end = std::max(end, drive.seconds());
    const double possible = drive.possible(drive.seconds());
    const double rate = drive.bytes() / drive.seconds();
    const auto [depth, size] = drive.setting();
    table.rows.push_back({scenario, std::string(model.name), possible / 1e9, rate / 1e9,
                          rate / possible, depth, size >> 10,
                          static_cast<double>(depth * size) / 1e6, drive.knee_bytes() / 1e6});
  }
  if (drives.size() == 1) return;
  double possible = 0;
  for (const SimulatedDrive& drive : drives) possible += drive.possible(end);
  table.rows.push_back({scenario, std::string("total"), possible / 1e9, bytes / end / 1e9,
                        bytes / end / possible, Cell(), Cell(), Cell(), Cell()});
}

}  // namespace

Table simulate_io() {
  Table table{
      "io-simulated",
      {{"reelfeed", version()},
       {"drives", "simulated, on a virtual clock; nothing here is measured"},
       {"files", fmt::format("of 100 MB, as many as a drive can give in {} s", kSimulatedSeconds)}},
      metrics_of("io-simulated"),
      {}};
  const auto nvme = [](const char* name) { return DriveModel{name, 6.4e9, 90e-6, 2e9}; };
  DriveModel slowing = nvme("slows to 1/4");
  slowing.slows_to = 0.25;
  simulate_scenario(table, "four NVMe",
                    {nvme("nvme0"), nvme("nvme1"), nvme("nvme2"), nvme("nvme3")});
  simulate_scenario(table, "unequal",
                    {nvme("nvme0"),
                     {"older NVMe", 3e9, 120e-6, 1.2e9},
                     {"SATA SSD", 0.55e9, 200e-6, 0.4e9},
                     {"hard disk", 0.2e9, 4e-3, 0.2e9}});
  simulate_scenario(table, "one slows", {nvme("nvme0"), slowing});
  simulate_scenario(table, "10 Gb/s network", {{"5 ms", 1.2e9, 5e-3, 0.3e9, Drive::Kind::network}});
  simulate_scenario(table, "100 Gb/s network", {{"5 ms", 12e9, 5e-3, 1e9, Drive::Kind::network}});
  simulate_scenario(table, "unsteady",
                    {{"strays 30%", 1e9, 1e-3, 0.25e9, Drive::Kind::disk, 1, 0.3}});
  return table;
}

}  // namespace reelfeed::bench
