// A run, a Loader and a Video on a stand-in GPU, each held to ffmpeg's pixels.
#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <future>
#include <map>
#include <thread>

#include "io/descriptor.hpp"
#include "reelfeed/loader.hpp"
#include "reelfeed/process.hpp"
#include "reelfeed/video.hpp"
#include "stand_in_gpu.hpp"
#include "support.hpp"

namespace reelfeed {
namespace {

using testing::Contains;
using testing::HasSubstr;

class Clients : public testing::Test {
 protected:
  static constexpr std::int64_t kFrames = 240;
  static constexpr std::size_t kFrameBytes = std::size_t{3} * 64 * 48;

  bool is_frame(const std::uint8_t* pixels, std::int64_t number) const {
    return std::equal(pixels, pixels + kFrameBytes, truth_.data() + number * kFrameBytes);
  }

  /// Checks every frame, and returns how many each decoder gave.
  std::map<std::string, std::int64_t> run_all(RunOptions options) {
    options.inputs = {file_};
    options.output = folder_ / "out";
    options.device = "cuda";
    options.existing = Existing::overwrite;
    std::vector<std::int64_t> right;
    const auto check = [&](const FrameBatch& batch) {
      for (std::size_t i = 0; i < batch.numbers.size(); ++i) {
        const std::int64_t number = batch.numbers[i];
        if (number >= 0 && is_frame(batch.frames.data() + i * kFrameBytes, number)) {
          right.push_back(number);
        }
      }
      return FunctionResult{batch.frames};
    };
    report_ = process({.run = options, .function = check});
    std::ranges::sort(right);
    EXPECT_EQ(right, test::numbers_below(kFrames));
    std::map<std::string, std::int64_t> decoded;
    for (const DecoderUse& use : report_.decoders) decoded[use.decoder] += use.frames;
    return decoded;
  }

  LoaderStats load_all(const FrameOptions& frames) const {
    LoaderOptions options;
    options.inputs = {file_};
    options.frames = frames;
    options.batch_size = 10;
    options.sequence_length = 4;
    options.shuffle = true;
    Loader loader(options);
    std::int64_t right = 0;
    while (const auto batch = loader.next()) {
      for (std::size_t i = 0; i < batch->frames.bytes() / kFrameBytes; ++i) {
        right += is_frame(batch->frames.data() + i * kFrameBytes,
                          batch->frame_index.data<std::int64_t>()[i]);
      }
    }
    EXPECT_EQ(right, kFrames);
    return loader.stats();
  }

  void read_all(const FrameOptions& options) const {
    Video video(file_, options);
    for (std::int64_t number = 0; number < kFrames; ++number) {
      ASSERT_TRUE(is_frame(video.read({&number, 1}).data(), number)) << "frame " << number;
    }
  }

  // It is coded as RGB, so no conversion stands between the two results.
  const std::string file_ = test::fixture(
      "clients.mp4", "-f lavfi -i testsrc2=s=64x48:r=30 -frames:v 240 -g 6 -c:v libx264rgb");
  const std::vector<std::uint8_t> truth_ =
      test::ffmpeg("-i '" + file_ + "' -pix_fmt rgb24 -f rawvideo -");
  const std::shared_ptr<test::StandInGpu> gpu_ = test::StandInGpu::install(1);
  const test::TemporaryFolder folder_;
  RunReport report_;
};

TEST_F(Clients, AllDecodeOnTheGpuWithinItsSessions) {
  gpu_->delay = std::chrono::microseconds(200);
  EXPECT_EQ(run_all({.decoder = "nvdec", .threads = 6})["nvdec"], kFrames);
  EXPECT_EQ(load_all({.decoder = "nvdec"}).decoders.at("cpu"), 0);
  EXPECT_EQ(gpu_->most_sessions, 2);
  const std::int64_t before = gpu_->frames;
  read_all({.decoder = "nvdec"});
  EXPECT_GE(gpu_->frames - before, kFrames);
}

TEST_F(Clients, AllUseTheCpuForWhatTheGpuRefuses) {
  gpu_->refused_codec = "h264";
  EXPECT_EQ(run_all({})["cpu"], kFrames);
  EXPECT_EQ(report_.decoders.at(0).reason, "the stand-in does not decode h264");
  EXPECT_THAT(load_all({}).notes, Contains("the stand-in does not decode h264"));
  read_all({});
  EXPECT_EQ(gpu_->frames, 0);
  EXPECT_THROW(run_all({.decoder = "nvdec"}), DeviceError);
  EXPECT_THROW(load_all({.decoder = "nvdec"}), DeviceError);
  EXPECT_THROW(read_all({.decoder = "nvdec"}), DeviceError);
}

TEST_F(Clients, AllGoOnWithTheCpuFromTheFrameAtWhichTheGpuGivesUp) {
  gpu_->gives_up_at = 9;
  auto decoded = run_all({.decoder = "nvdec"});
  EXPECT_GT(decoded["cpu"], 0);
  EXPECT_GT(decoded["nvdec"], decoded["cpu"]);
  EXPECT_THAT(report_.decoders,
              Contains(testing::Field(&DecoderUse::reason, HasSubstr("NVDEC gave up"))));
  EXPECT_THAT(load_all({.decoder = "nvdec"}).notes, Contains(HasSubstr("NVDEC gave up")));
  read_all({.decoder = "nvdec"});
}

TEST_F(Clients, AllReportAFailureOfTheGpu) {
  gpu_->breaks_at = 100;
  EXPECT_THROW(run_all({.decoder = "nvdec"}), DeviceError);
  EXPECT_THROW(load_all({.decoder = "nvdec"}), DeviceError);
  EXPECT_THROW(read_all({.decoder = "nvdec"}), DeviceError);
}

TEST_F(Clients, CoresHelpASlowGpuInARunAndInALoader) {
  gpu_->delay = std::chrono::milliseconds(2);
  for (const char* decoder : {"hybrid", "auto"}) {
    auto decoded = run_all({.decoder = decoder, .threads = 5});
    EXPECT_GT(std::min(decoded["cpu"], decoded["nvdec"]), 0) << decoder;
    const auto loaded = load_all({.decoder = decoder, .threads = 5}).decoders;
    EXPECT_GT(std::min(loaded.at("cpu"), loaded.at("nvdec")), 0) << decoder;
  }
}

TEST_F(Clients, ALoaderThatIsAheadOfItsCallerLeavesTheCoresAlone) {
  constexpr int kBatch = 64;
  gpu_->delay = std::chrono::milliseconds(1);
  LoaderOptions options;
  for (int i = 0; i < kBatch; ++i) {
    std::filesystem::copy(file_,
                          options.inputs.emplace_back(folder_ / (std::to_string(i) + ".mp4")));
  }
  options.frames = {.threads = 5};
  options.batch_size = kBatch;
  options.sequence_length = 1;
  options.sampling = Sampling::random;
  Loader loader(options);
  std::vector<std::int64_t> on_cores;
  for (int taken = 1; taken <= 4; ++taken) {
    const auto began = std::chrono::steady_clock::now();
    while (!loader.next()) continue;  // An epoch has one batch.
    std::map<std::string, std::int64_t> decoded;
    while (decoded["cpu"] + decoded["nvdec"] < (taken + options.prefetch) * kBatch) {
      decoded = loader.stats().decoders;
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    std::this_thread::sleep_for(std::chrono::steady_clock::now() - began);
    on_cores.push_back(decoded["cpu"]);
  }
  EXPECT_GT(on_cores.front(), 0);
  EXPECT_NE(std::ranges::adjacent_find(on_cores), on_cores.end()) << "each batch used the cores";
}

TEST_F(Clients, FramesThatASpareCoreSharesStartNoThreadEach) {
  gpu_->delay = std::chrono::milliseconds(2);
  run_all({.decoder = "hybrid", .threads = 5});
  // There are 2 sessions, 5 cores and 4 spare cores. A thread of low priority may serve any of
  // them.
  EXPECT_LE(gpu_->contexts, 2 + 5 + (2 + 5 + 4));
}

TEST_F(Clients, ARunIntoAStalledPipeStarvesNoLoaderAndNoVideo) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe2(ends.data(), O_CLOEXEC), 0);
  const Descriptor from_run(ends[0]);
  const Descriptor own_output(dup(STDOUT_FILENO));
  std::fflush(stdout);
  dup2(Descriptor(ends[1]).get(), STDOUT_FILENO);
  // Its window holds 60 frames, so its tasks block while they hold sessions.
  auto report = std::async(std::launch::async, [&] {
    return run({.inputs = {file_, file_},
                .output = "-",
                .decoder = "nvdec",
                .threads = 4,
                .memory_bytes = 120 * kFrameBytes});
  });
  for (std::int64_t seen = -1; seen != gpu_->frames || gpu_->sessions == 0;) {
    seen = gpu_->frames;
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  auto loading = std::async(std::launch::async, [&] { load_all({}); });
  read_all({});
  loading.get();
  const bool stalled = report.wait_for(std::chrono::seconds(0)) == std::future_status::timeout;

  std::vector<std::uint8_t> piped(2 * truth_.size());
  for (std::size_t done = 0; done < piped.size();) {
    done += std::max<ssize_t>(read(from_run.get(), &piped[done], piped.size() - done), 0);
  }
  report.wait();
  dup2(own_output.get(), STDOUT_FILENO);
  EXPECT_TRUE(stalled);
  EXPECT_EQ(report.get().frames, 2 * kFrames);
  for (std::int64_t i = 0; i < 2 * kFrames; ++i) {
    ASSERT_TRUE(is_frame(&piped[i * kFrameBytes], i % kFrames)) << "frame " << i;
  }
}

}  // namespace
}  // namespace reelfeed
