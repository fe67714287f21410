#include "runtime/routing.hpp"

#include "reelfeed/frame_options.hpp"
#include "reelfeed/run.hpp"
#include "stand_in_gpu.hpp"
#include "support.hpp"

namespace reelfeed {
namespace {

using testing::HasSubstr;

Stream stream_of(const std::string& codec, Size size = {1920, 1080}) {
  Stream stream;
  stream.path = "a.mp4";
  stream.codec = codec;
  stream.format.size = size;
  return stream;
}

DecodeOptions parsed(const FrameOptions& options) { return {options, false}; }

TEST(Routing, GivesTheGpuWhatItTakesAndSaysWhyNot) {
  test::StandInGpu gpu(1);
  gpu.refused_codec = "vp8";
  const auto route = [&](const FrameOptions& options, const Stream& stream) {
    return choose_route(parsed(options), {&gpu}, stream);
  };
  EXPECT_TRUE(route({}, stream_of("vp9")).on_device);
  EXPECT_EQ(route({}, stream_of("vp8")).reason, "the stand-in does not decode vp8");
  EXPECT_FALSE(route({.decoder = "hybrid"}, stream_of("vp8")).on_device);
  EXPECT_EQ(route({.decoder = "cpu"}, stream_of("h264")).reason, "decoder cpu was given");

  Stream hashed = stream_of("hevc");
  hashed.picture_hashes = true;
  EXPECT_TRUE(route({}, hashed).on_device);
  EXPECT_TRUE(route({.strict = true}, stream_of("hevc")).on_device);
  EXPECT_THAT(route({.strict = true}, hashed).reason, HasSubstr("picture hashes"));
  EXPECT_THAT(route({.strict = true}, stream_of("vp9")).reason, HasSubstr("damage in vp9"));
}

TEST(Routing, FailsIfNvdecIsRequiredAndRefuses) {
  test::StandInGpu gpu(1);
  gpu.refused_codec = "vp8";
  const DecodeOptions flags(RunOptions{.decoder = "nvdec"}, true);
  EXPECT_THAT([&] { choose_route(flags, {&gpu}, stream_of("vp8")); },
              testing::ThrowsMessage<DeviceError>(
                  testing::StrEq("a.mp4: the stand-in does not decode vp8; use --decoder auto")));
}

TEST(Routing, LetsCoresHelpOnlyWhereTheResultCannotDiffer) {
  const DecodeOptions hybrid = parsed({.decoder = "hybrid"});
  EXPECT_TRUE(may_overflow(hybrid, stream_of("vp9"), false));
  EXPECT_FALSE(may_overflow(hybrid, stream_of("vp8"), true));
  EXPECT_FALSE(may_overflow({}, stream_of("h264"), false));
  EXPECT_TRUE(may_overflow({}, stream_of("h264"), true));
  EXPECT_TRUE(may_overflow({}, stream_of("h264", {456, 256}), false));
  EXPECT_FALSE(may_overflow({}, stream_of("hevc", {456, 256}), true));
  EXPECT_FALSE(may_overflow(parsed({.decoder = "nvdec"}), stream_of("h264", {456, 256}), true));
}

TEST(RanksOnGpu, CountsOnlyThoseThatShareIt) {
  const HostShare torchrun{.local_rank = 3, .local_ranks = 8};
  EXPECT_EQ(ranks_on_gpu(torchrun, 3, true, 8, 8), 1);
  EXPECT_EQ(ranks_on_gpu(torchrun, 0, true, 1, 8), 1);  // Each rank sees only its own.
  EXPECT_EQ(ranks_on_gpu(torchrun, 0, false, 2, 2), 4);
  const HostShare mpi{.local_ranks = 5, .same_gpus = true};
  EXPECT_EQ(ranks_on_gpu(mpi, 1, true, 2, 8), 5);
  EXPECT_EQ(ranks_on_gpu(mpi, 0, false, 2, 8), 3);
  EXPECT_EQ(ranks_on_gpu(mpi, 1, false, 2, 8), 2);
}

}  // namespace
}  // namespace reelfeed
