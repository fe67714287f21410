// Decoding by spans, on any number of workers, gives the planes of ffmpeg's sequential decode.
#include <fmt/core.h>

#include <algorithm>
#include <future>

#include "decode/cpu_decoder.hpp"
#include "device/device.hpp"
#include "media/packet_reader.hpp"
#include "media/video_index.hpp"
#include "plan/spans.hpp"
#include "support.hpp"

#if REELFEED_CUDA
#include "gpu/memory.hpp"
#endif

namespace reelfeed {
namespace {

using Pixels = std::vector<std::uint8_t>;

struct Kind {
  const char* name;
  const char* arguments;
  const char* pixel_format = "yuv420p";
  bool cuts = true;
  const char* size = "322x194";
};

// Sizes differ, so that pooled NVDEC sessions are reconfigured both up and down.
const std::array<Kind, 21> kKinds{{
    {"pyramid.mp4", "-c:v libx264 -bf 5 -b_strategy 0 -refs 4"},
    {"no_b_frames.mov", "-c:v libx264 -bf 0", "yuv420p", true, "640x360"},
    {"open_gop.mp4", "-c:v libx264 -bf 3 -b_strategy 0 -x264-params open-gop=1", "yuv420p", true,
     "176x144"},
    {"open_gop.ts", "-c:v libx264 -bf 3 -b_strategy 0 -x264-params open-gop=1"},
    {"no_times.avi", "-c:v libx264 -bf 3 -b_strategy 0"},
    {"raw.h264", "-c:v libx264 -bf 3 -b_strategy 0"},
    {"times_in_decoding_order.mp4",
     "-c:v libx264 -bf 3 -b_strategy 0 -bsf:v setts=pts=DTS+1024:dts=DTS+1024"},
    {"fragmented.mp4", "-c:v libx264 -movflags frag_keyframe+empty_moov"},
    {"interlaced.mkv", "-c:v libx264 -x264-params tff=1", "yuv420p", true, "320x192"},
    {"cropped.mp4", "-c:v libx264 -x264-params crop-rect=6,4,10,2"},
    {"intra_refresh.mp4", "-c:v libx264 -bf 0 -intra-refresh 1", "yuv420p", false},
    {"hevc_open_gop.mp4", "-c:v libx265 -x265-params log-level=error:bframes=3:b-adapt=0"},
    {"hevc_sub_layers.mp4",
     "-c:v libx265 -x265-params log-level=error:bframes=7:b-adapt=0:temporal-layers=1"},
    {"hevc_cropped.mp4",
     "-c:v libx265 -x265-params log-level=error -bsf:v hevc_metadata=crop_top=4"},
    {"hevc_10_bits.mkv", "-c:v libx265 -x265-params log-level=error:open-gop=0", "yuv420p10le"},
    {"hevc_444.ts", "-c:v libx265 -x265-params log-level=error", "yuv444p"},
    {"vp8.webm", "-c:v libvpx -cpu-used 8"},
    {"vp9.webm", "-c:v libvpx-vp9 -deadline realtime -cpu-used 8"},
    {"vp9_10_bits.mp4", "-c:v libvpx-vp9 -deadline realtime -cpu-used 8", "yuv420p10le", true,
     "200x160"},
    {"av1.mkv", "-c:v libaom-av1 -usage realtime -cpu-used 8"},
    {"mpeg4.avi", "-c:v mpeg4 -bf 2"},
}};

/// The frame's samples, one plane after another, as ffmpeg writes raw video.
Pixels flatten(const Frame& frame, [[maybe_unused]] WorkerContext& context) {
  const FrameFormat& format = frame.format;
  Pixels flat;
  for (int i = 0; i < format.planes(); ++i) {
    Plane plane = frame.planes[i];
    const Size size = format.plane_size(i);
#if REELFEED_CUDA
    thread_local gpu::PinnedBuffer copy;
    if (frame.on_device) {
      thread_local gpu::CudaStream stream;
      const std::size_t bytes = (size.height - 1) * plane.pitch_bytes +
                                (size.width - 1) * plane.step_bytes + format.sample_bytes();
      context.wait();
      copy.reserve(bytes);
      gpu::copy_from_device(plane.data, copy, bytes, stream);
      stream.wait();
      plane.data = copy.data();
    }
#endif
    for (int n = 0; n < size.area(); ++n) {
      const std::uint8_t* at =
          plane.data + n / size.width * plane.pitch_bytes + n % size.width * plane.step_bytes;
      const int value = format.depth > 8 ? (at[0] | at[1] << 8) >> format.padding_bits : at[0];
      flat.push_back(value & 255);
      if (format.depth > 8) flat.push_back(value >> 8);
    }
  }
  return flat;
}

class BySpans : public testing::TestWithParam<std::tuple<std::string, std::size_t>> {
 protected:
  void SetUp() override {
    const auto& [device, number] = GetParam();
    const Kind& kind = kKinds[number];
    const auto file = test::fixture(
        kind.name, fmt::format("-f lavfi -i testsrc2=s={}:r=30,noise=alls=4:allf=t -frames:v 75 -g "
                               "12 -sc_threshold 0 -preset veryfast -pix_fmt {} {}",
                               kind.size, kind.pixel_format, kind.arguments));
    CancelToken cancel;
    index_ = index_video({file}, cancel);
    ASSERT_EQ(index_.stream->cropped, std::string(kind.name).ends_with("cropped.mp4"));
    try {
      if (device == "cuda") device_ = &cuda_device(0);
    } catch (const DeviceError& error) {
      GTEST_SKIP() << error.what();
    }
    const auto refusal = device_->refusal(*index_.stream);
    if (device == "cuda" && refusal) GTEST_SKIP() << *refusal;
    ASSERT_EQ(index_.starts.size() > 4, kind.cuts);
    truth_ = test::ffmpeg(fmt::format(
        "-flags unaligned -i '{}' -fps_mode passthrough -vf setpts=N/TB -pix_fmt {} -f rawvideo -",
        file.string(), kind.pixel_format));
    ASSERT_EQ(truth_.size(), index_.frames() * index_.stream->format.bytes());
  }

  /// Cuts the frames into as many shares as it can, and has the workers take them as they come.
  void check(const std::vector<std::int64_t>& frames, int workers, int codec_threads = 1) {
    std::vector<Span> spans;
    for (std::span rest(frames); !rest.empty();) {
      const std::size_t count = share_length(index_, rest, 1);
      std::ranges::move(make_spans(index_, rest.first(count)), std::back_inserter(spans));
      rest = rest.subspan(count);
    }
    std::atomic<std::size_t> next{0};
    std::atomic<std::size_t> seen{0};
    const auto work = [&] {
      const auto context = device_->context();
      CpuDecoder threaded(codec_threads);
      Decoder& decoder = codec_threads > 1 ? threaded : context->decoder(*index_.stream);
      CancelToken cancel;
      for (std::size_t i = 0; (i = next++) < spans.size();) {
        decoder.decode(spans[i], cancel, [&](const Frame& frame, std::size_t place) {
          const std::int64_t number = spans[i].frames[place];
          const std::size_t bytes = index_.stream->format.bytes();
          EXPECT_TRUE(frame.on_device || frame.format == index_.stream->format);
          const Pixels got = flatten(frame, *context);
          const auto want = std::span(truth_).subspan(number * bytes, bytes);
          const auto same =
              static_cast<std::size_t>(std::ranges::mismatch(got, want).in1 - got.begin());
          if ((same != bytes || got.size() != bytes) && !HasFailure()) {
            ADD_FAILURE() << "frame " << number << " has " << got.size() << " bytes of " << bytes
                          << ", and differs from byte " << same;
          }
          ++seen;
        });
      }
    };
    std::vector<std::future<void>> threads(workers);
    for (auto& thread : threads) thread = std::async(std::launch::async, work);
    for (auto& thread : threads) thread.get();
    EXPECT_EQ(seen, frames.size());
  }

  Index index_;
  Device* device_ = &cpu_device();
  Pixels truth_;
};

TEST_P(BySpans, GivesThePlanesOfASequentialDecode) {
  const auto all = test::numbers_below(index_.frames());
  for (const int workers : {1, 5}) check(all, workers);
  if (std::get<0>(GetParam()) == "cpu") check(all, 2, 3);
  test::Dice dice(5);
  for (const int sparseness : {1, 4, 20}) {
    auto some = all;
    std::erase_if(some, [&](auto) { return dice.roll(0, sparseness) > 0; });
    check(some, 3);
  }
  // Those checks went without the packets that nothing refers to.
  const std::string name = kKinds[std::get<1>(GetParam())].name;
  if (name == "pyramid.mp4" || name.starts_with("hevc")) {
    const Span span = make_spans(index_, std::vector<std::int64_t>{11}).front();
    std::size_t sent = 0;
    for (PacketReader reader(span); reader.next();) ++sent;
    EXPECT_LT(sent, span.packets.size());
  }
}

INSTANTIATE_TEST_SUITE_P(Decode, BySpans,
                         testing::Combine(testing::Values("cpu", "cuda"),
                                          testing::Range<std::size_t>(0, kKinds.size())),
                         [](const auto& test) {
                           std::string name =
                               std::get<0>(test.param) + "_" + kKinds[std::get<1>(test.param)].name;
                           std::ranges::replace(name, '.', '_');
                           return name;
                         });

}  // namespace
}  // namespace reelfeed
