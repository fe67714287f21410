#include "reelfeed/loader.hpp"

#include <future>
#include <latch>
#include <set>
#include <thread>

#include "batch/gop_task.hpp"
#include "reelfeed/process.hpp"
#include "reelfeed/video.hpp"
#include "support.hpp"

namespace reelfeed {
namespace {

std::string moving_video() {
  return test::fixture("loader.mp4",
                       "-f lavfi -i testsrc2=s=160x96:r=30 -frames:v 50 -g 16 -pix_fmt yuv420p");
}

std::string_view bytes_in(const Tensor& tensor) { return {tensor.data<char>(), tensor.bytes()}; }

TEST(Loader, TakesATableOfRecords) {
  auto table = std::make_shared<Table>(Table{.cameras = {{"top"}, {"side"}}});
  for (const char* label : {"run", "", "jump"}) {
    for (Table::Camera& camera : table->cameras) camera.paths.push_back(moving_video());
    table->labels.push_back(label);
  }
  table->starts = {0, 0, 0.5};
  LoaderOptions options{.frames = {.device = "cpu"}, .sampling = Sampling::random, .batch_size = 2};
  options.table = table;
  EXPECT_THROW(Loader{options}, InputError);  // The second row lacks its label.
  options.skip_errors = true;
  Loader loader(options);
  const Batch batch = loader.next().value();
  EXPECT_EQ(batch.labels.data<std::int64_t>()[0], 1);
  EXPECT_EQ(loader.records({batch.file_index.data<std::int64_t>(), 2})[1].table_row, 2);

  auto uneven = std::make_shared<Table>(*table);
  uneven->weights = {1};
  options.table = uneven;
  EXPECT_THROW(Loader{options}, UsageError);
}

TEST(Loader, LoadersAndAVideoOnSeveralThreadsGiveTheSameFrames) {
  const FrameOptions frames{.device = "cpu", .threads = 3};
  Video video(moving_video(), frames);
  const auto check = [&](Sampling sampling) {
    Loader loader({.inputs = {moving_video(), moving_video()},
                   .frames = frames,
                   .sampling = sampling,
                   .sequence_length = 3,
                   .stride = 2,
                   .shard = 0,
                   .shards = 1});
    for (const int epoch : {0, 1, 5}) {
      loader.set_epoch(epoch);
      std::int64_t count = 0;
      for (; const auto batch = loader.next(); ++count) {
        EXPECT_TRUE(bytes_in(batch->frames) ==
                    bytes_in(video.read({batch->frame_index.data<std::int64_t>(), 3})));
        if (count == 1) loader.stop();
      }
      EXPECT_EQ(count, sampling == Sampling::windows ? 16 : 2);
    }
  };
  moving_video();
  const auto other = std::async(std::launch::async, check, Sampling::random);
  check(Sampling::windows);
}

TEST(Loader, ListsThePaddedViewsThatAFunctionChooses) {
  const FrameOptions frames{.device = "cpu"};
  Video video(moving_video(), frames);
  Loader loader({.inputs = {moving_video()},
                 .frames = frames,
                 .sampling = Sampling::function,
                 .clips_per_video = 4,
                 .batch_size = 4,
                 .shard = 0,
                 .shards = 1,
                 .sample_function =
                     [](const VideoInfo& info, std::uint64_t seed) {
                       const auto frame = static_cast<std::int64_t>(seed % info.frames);
                       return std::vector(1 + frame % 3, frame);
                     },
                 .views = Views{2},
                 .collate = Collate::list});
  const Batch batch = loader.next().value();
  const CameraBatch& camera = batch.cameras.at(0);
  ASSERT_EQ(camera.frames.size(), 4U);
  for (int sample = 0; sample < 4; ++sample) {
    const std::int64_t longest = camera.frames[sample].shape[1];
    std::string wanted;
    for (int view = 0; view < 2; ++view) {
      const std::int64_t frame = camera.frame_index[sample].data<std::int64_t>()[view * longest];
      ASSERT_EQ(batch.lengths.data<std::int64_t>()[2 * sample + view], 1 + frame % 3);
      wanted += bytes_in(video.read(std::vector(1 + frame % 3, frame)));
      wanted.resize((view + 1) * longest * 160 * 96 * 3);
    }
    EXPECT_TRUE(bytes_in(camera.frames[sample]) == wanted);
  }
}

TEST(GopTasks, DecodeEachGopOnceForAllClips) {
  const auto index = std::make_shared<const Index>(test::plain_index(100, {0, 30, 60, 90}));
  const auto pending = std::make_shared<PendingBatch>(
      Tensor::empty({3, 2}, DType::uint8),
      std::vector<Clip>{{index, {25, 35}, {}}, {index, {95, 5}, {}}, {index, {35, 36}, {}}});
  std::vector<WantedFrame> wants;
  for (std::size_t slot = 0; slot < 3; ++slot)
    std::ranges::move(wants_of(pending, slot), std::back_inserter(wants));
  std::vector<std::vector<std::int64_t>> frames;
  for (const GopTask& task : make_gop_tasks({}, wants, 1)) {
    frames.emplace_back();
    for (const WantedFrame& want : task.wants) frames.back().push_back(want.frame);
  }
  EXPECT_EQ(frames, (std::vector<std::vector<std::int64_t>>{{5, 25}, {35, 35, 36}, {95}}));
}

TEST(Process, RethrowsWhatTheFunctionThrows) {
  const test::TemporaryFolder folder;
  ProcessOptions options{
      .run = {.inputs = {moving_video()}, .output = folder / "out", .device = "cpu"}};
  int calls = 0;
  options.function = [&](const FrameBatch& batch) {
    if (++calls == 2) throw std::domain_error("its own");
    return FunctionResult{batch.frames};
  };
  EXPECT_THROW(process(options), std::domain_error);
  options.run.existing = Existing::resume;
  const RunReport report = process(options);
  EXPECT_EQ(report.frames + report.resumed_frames, 50);
}

}  // namespace
}  // namespace reelfeed
