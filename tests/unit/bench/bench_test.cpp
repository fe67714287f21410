#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdio>

#include "bench/kernels/harness.hpp"
#include "support.hpp"

namespace reelfeed::bench {
namespace {

/// Median, mean, noise, low, high and outliers, by the formulas of docs/metrics.md. Empty without
/// NumPy.
std::vector<double> by_numpy(const std::vector<double>& samples, double resolution) {
  const std::string program = fmt::format(
      "import numpy as np; x = np.array([{}]); r = {}; n = len(x); m = np.median(x); "
      "s = 1.4826 * np.median(abs(x - m)); w = 0.98 / n**0.5; "
      "ends = [*np.quantile(x, [0.5 - w, 0.5 + w]), *np.median(x.reshape(5, -1), axis=1), m - r, m "
      "+ r]; "
      "print(m, x.mean(), s / abs(m), min(ends), max(ends), (abs(x - m) > 5 * max(s, r)).sum())",
      fmt::join(samples, ","), resolution);
  const std::string command =
      fmt::format("(/usr/bin/python3 -c '{0}' || python3 -c '{0}') 2>/dev/null", program);
  std::FILE* pipe = popen(command.c_str(), "r");
  std::vector<double> values;
  for (double value = 0; std::fscanf(pipe, "%lf", &value) == 1;) values.push_back(value);
  pclose(pipe);
  return values;
}

std::vector<double> scattered(double centre, double width, int count = 100) {
  test::Dice dice(7);
  std::vector<double> samples(count);
  for (double& sample : samples)
    sample = centre + width * (dice.roll(-500, 500) + dice.roll(-500, 500)) / 1000;
  return samples;
}

TEST(Statistics, MatchNumPy) {
  auto wild = scattered(100, 2);
  wild[37] = 1e9;
  auto drifting = scattered(100, 1);
  for (int i = 0; i < 100; ++i) drifting[i] += i / 10.0;
  for (const auto& samples : {scattered(5, 1, 15), wild, drifting, scattered(1e-9, 1)}) {
    const std::vector<double> want = by_numpy(samples, 0.01);
    if (want.empty()) GTEST_SKIP() << "no NumPy";
    const Summary got = summarise(samples, 0.01);
    const std::vector<double> values{got.median,
                                     got.mean,
                                     got.noise.value_or(want[2]),
                                     got.low.value_or(NAN),
                                     got.high.value_or(NAN),
                                     static_cast<double>(got.outliers)};
    EXPECT_THAT(values, testing::Pointwise(testing::DoubleNear(1e-7), want));
    EXPECT_EQ(got.noise.has_value(), want[2] < 1);
  }
  EXPECT_THAT(summarise(wild, 0).noise, testing::Optional(testing::Lt(0.02)));
  EXPECT_EQ(summarise(wild, 0).outliers, 1);
  EXPECT_FALSE(summarise(scattered(1e-9, 1), 0).noise);
  EXPECT_FALSE(summarise(scattered(5, 1, 9), 0).low);
}

/// Gives these GPU times, and then runs out of time.
class ScriptedDevice final : public KernelDevice {
 public:
  std::string name() const override { return "scripted"; }
  int ordinal() const override { return Tensor::kHost; }
  CUstream_st* stream() const override { return nullptr; }
  double resolution() const override { return 0.5e-6; }
  Samples time(const std::function<void()>& /*launch*/, Stopper& stopper,
               double /*seconds*/) override {
    Samples samples{.batch = 9e-5, .peak_bytes_per_second = 1e9, .clock_share = clock};
    for (const double time : times) {
      samples.gpu.push_back(time);
      samples.cpu.push_back(2 * time);
      if (stopper.add(time)) break;
    }
    return samples;
  }
  void fill(const Tensor& /*tensor*/, Bytes /*bytes*/) override {}
  void copy(const Tensor& /*from*/, const Tensor& /*to*/) override {}
  void spin(double /*seconds*/) override {}
  void halve_rgba(const Tensor& /*in*/, const Tensor& /*out*/, Size /*block*/) override {}
  void transform(const Frame& /*in*/, const Recipe& /*recipe*/, const Planes& /*out*/,
                 const Launch& /*launch*/) override {}

  std::vector<double> times;
  double clock = 1;
};

TEST(KernelHarness, SaysWhyItStoppedAndWhatItDoesNotKnow) {
  KernelHarness harness(std::make_unique<ScriptedDevice>(), {.samples = 200});
  auto& device = dynamic_cast<ScriptedDevice&>(harness.device());
  for (const auto& times : {std::vector(500, 1e-4), scattered(1e-3, 5e-4, 500),
                            scattered(1e-3, 0, 3), scattered(0, 1e-7)}) {
    device.times = times;
    device.clock = times.size() == 3 ? 0.8 : 1;
    harness.measure({.op = "a,\"b\"", .elements = 1e6, .bytes = 5e4}, [] {});
  }
  const Table& table = harness.table();
  const std::vector<std::string> keys{"samples", "stop", "gpu_noise", "op"};
  EXPECT_THAT(
      table.to_csv(keys),
      testing::MatchesRegex("samples,stop,gpu_noise,op\n50,converged,0,\"a,\"\"b\"\"\"\n"
                            "200,sample limit,0.2[^\n]*\n3,out of time,too few samples[^\n]*\n"
                            "50,converged,near zero[^\n]*\n"));
  for (const auto& [key, want] : std::map<std::string, double>{{"cpu_time", 200},
                                                               {"gpu_time", 100},
                                                               {"low", 99.5},
                                                               {"elements", 10},
                                                               {"bandwidth", 0.5},
                                                               {"of_peak", 0.5},
                                                               {"batch_time", 90}}) {
    EXPECT_NEAR(table.cell(0, key).number.value_or(0), want, 1e-9) << key;
  }
  EXPECT_NEAR(table.cell(2, "of_copy").number.value_or(0), 0.1, 1e-9);
  EXPECT_FALSE(table.cell(3, "bandwidth").number);
  ASSERT_EQ(table.findings.size(), 1U);
  EXPECT_THAT(table.to_text(), testing::HasSubstr("warning for row 3: the GPU was throttled"));
}

}  // namespace
}  // namespace reelfeed::bench
