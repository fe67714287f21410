#include "nvbench_plugin.hpp"

#include <cstdio>
#include <nvbench/benchmark.cuh>
#include <nvbench/criterion_manager.cuh>
#include <nvbench/printer_base.cuh>
#include <nvbench/state.cuh>
#include <sstream>

namespace {

constexpr const char* kCriterion = "reelfeed";

/// NVBench keeps its criteria in a registry, for the whole process.
thread_local ReelfeedGpuTrial* current = nullptr;

class CallersCriterion final : public nvbench::stopping_criterion_base {
 public:
  CallersCriterion() : stopping_criterion_base(kCriterion, {}) {}

 private:
  void do_initialize() override { enough_ = false; }
  void do_add_measurement(double seconds) override {
    enough_ = current->is_enough(current->user, seconds) != 0;
  }
  bool do_is_finished() override { return enough_; }

  bool enough_ = false;
};

class ThrottleCounter final : public nvbench::printer_base {
 public:
  using printer_base::printer_base;

 private:
  void do_log(nvbench::log_level /*level*/, const std::string& message) override {
    current->throttled += message.starts_with("GPU throttled");
  }
};

struct Launcher {
  void operator()(nvbench::launch& /*launch*/) const {
    if (current->launch(current->user) == 0) throw std::runtime_error("the launch failed");
  }
  template <typename Timer>
  void operator()(nvbench::launch& launch, Timer& timer) const {
    timer.start();
    (*this)(launch);
    timer.stop();
  }
};

/// state::exec() would give summaries, and only the GPU's samples.
struct Cold final : nvbench::detail::measure_cold<Launcher> {
  using measure_cold::measure_cold;

  void hand_over() const {
    for (std::size_t i = 0; i < m_cuda_times.size(); ++i)
      current->take(current->user, m_cpu_times[i], m_cuda_times[i]);
  }
};

struct Trial {
  void operator()(nvbench::state& state, nvbench::type_list<> /*types*/) const {
    state.set_cuda_stream(nvbench::make_cuda_stream_view(current->stream));
    state.set_stopping_criterion(kCriterion);
    state.set_min_samples(1);
    state.set_timeout(current->seconds);
    state.set_batch_target_time(std::min(current->seconds / 10, 0.1));
    state.set_blocking_kernel_timeout(5);
    Launcher launcher;
    {
      Cold cold(state, launcher);
      cold();
      cold.hand_over();
    }
    nvbench::detail::measure_hot<Launcher>(state, launcher)();
    for (const nvbench::summary& summary : state.get_summaries()) {
      if (summary.get_tag() == "nv/batch/time/gpu/mean")
        current->batch_seconds = summary.get_float64("value");
      if (summary.get_tag() == "nv/cold/sm_clock_rate/scaling/percent")
        current->clock_share = summary.get_float64("value");
    }
  }
};

}  // namespace

void reelfeed_run_gpu_trial(ReelfeedGpuTrial* trial) {
  current = trial;
  std::string failure;
  try {
    [[maybe_unused]] static const auto& criterion =
        nvbench::criterion_manager::get().add(std::make_unique<CallersCriterion>());
    std::ostringstream unused;
    ThrottleCounter printer(unused);
    nvbench::benchmark<Trial> benchmark;
    benchmark.set_devices(std::vector{trial->device});
    benchmark.set_printer(printer);
    benchmark.run();
    failure = benchmark.get_states().at(0).get_skip_reason();
    trial->peak_bytes_per_second =
        static_cast<double>(benchmark.get_devices().at(0).get_global_memory_bus_bandwidth());
  } catch (const std::exception& error) {
    failure = error.what();
  }
  std::snprintf(trial->failure, sizeof trial->failure, "%s", failure.c_str());
}
