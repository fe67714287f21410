#include "bench/compare/psnr.hpp"

#include <cmath>
#include <deque>
#include <numeric>

#include "core/host.hpp"
#include "media/packet_reader.hpp"
#include "media/picture.hpp"
#include "media/software_codec.hpp"
#include "media/video_index.hpp"

namespace reelfeed::bench {
namespace {

/// A video's frames, one at a time.
class Frames {
 public:
  explicit Frames(const Index& index)
      : span_{index.stream, 0, index.packets, std::vector<std::int64_t>(index.frames()), {}},
        codec_(*index.stream, {std::min(usable_cores(), 16), true}) {
    std::iota(span_.frames.begin(), span_.frames.end(), 0);
  }

  Frame next() {
    while (ready_.empty()) {
      const AVPacket* packet = reader_.next();
      const int code = codec_.decode(packet, [&](av::Handle<AVFrame> picture) {
        ready_.push_back(to_frame(std::move(picture), *span_.stream));
      });
      if (code < 0)
        throw InputError(span_.stream->path, "does not decode: " + av::error_text(code));
    }
    Frame frame = std::move(ready_.front());
    ready_.pop_front();
    return frame;
  }

 private:
  Span span_;
  SoftwareCodec codec_;
  PacketReader reader_{span_};
  std::deque<Frame> ready_;
};

double squared_error(const Frame& a, const Frame& b) {
  std::int64_t sum = 0;
  for (int i = 0; i < a.format.planes(); ++i) {
    const Size size = a.format.plane_size(i);
    for (int y = 0; y < size.height; ++y) {
      const std::uint8_t* x = a.planes[i].data + y * a.planes[i].pitch_bytes;
      sum += std::inner_product(x, x + size.width, b.planes[i].data + y * b.planes[i].pitch_bytes,
                                0, std::plus(), [](int p, int q) { return (p - q) * (p - q); });
    }
  }
  return static_cast<double>(sum);
}

}  // namespace

double video_psnr(const std::filesystem::path& first, const std::filesystem::path& second) {
  CancelToken cancel;
  const Index a = index_video({first}, cancel);
  const Index b = index_video({second}, cancel);
  if (a.frames() != b.frames() || a.stream->format != b.stream->format) {
    throw InputError(second, "differs from " + first.string() + " in format or number of frames");
  }
  Frames from_a(a);
  Frames from_b(b);
  double error = 0;
  for (std::int64_t i = 0; i < a.frames(); ++i)
    error += squared_error(from_a.next(), from_b.next());
  const double samples =
      static_cast<double>(a.frames()) * static_cast<double>(a.stream->format.bytes());
  return error == 0 ? INFINITY : 10 * std::log10(255.0 * 255.0 * samples / error);
}

}  // namespace reelfeed::bench
