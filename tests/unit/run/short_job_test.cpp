#include "run/short_job.hpp"

#include "support.hpp"

namespace reelfeed {
namespace {

bool takes_gpu(int frames, Size size, int cores) {
  std::vector<int> starts;
  for (int frame = 0; frame < frames; frame += 30) starts.push_back(frame);
  Index index = test::plain_index(frames, starts);
  auto stream = std::make_shared<Stream>(*index.stream);
  stream->format.size = size;
  index.stream = stream;
  const Settings settings({.inputs = {"a.mp4"}, .output = "out/"});
  const std::vector<Source> sources{{.name = "a.mp4"}};
  return !is_short_job(settings, sources, index, cores);
}

// On 16 cores beside an H200, two seconds of 4K to JPEG take 0.42 s, and on the GPU 0.67 s.
TEST(ShortJob, TwoSecondsOf4KRepayAGpuOnlyBesideFewCores) {
  EXPECT_FALSE(takes_gpu(60, {3840, 2160}, 16));
  EXPECT_TRUE(takes_gpu(60, {3840, 2160}, 4));
}

TEST(ShortJob, EarlierJobsDoNotChangeTheChoice) {
  for (int job = 0; job < 100; ++job) ASSERT_FALSE(takes_gpu(60, {3840, 2160}, 16)) << job;
}

TEST(ShortJob, ALongVideoRepaysItBesideAnyNumberOfCores) {
  for (const int cores : {1, 16, 256}) EXPECT_TRUE(takes_gpu(18000, {1920, 1080}, cores)) << cores;
}

}  // namespace
}  // namespace reelfeed
