#include "decode/nvdec_decoder.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <deque>
#include <map>
#include <set>
#include <thread>
#include <utility>

#include "core/picture_count.hpp"
#include "core/trace.hpp"
#include "decode/nvdec_session.hpp"
#include "decode/span_check.hpp"
#include "media/annex_b.hpp"
#include "media/packet_reader.hpp"

namespace reelfeed {
namespace {

/// Pictures queued on the engine while one is being processed, and the surfaces to hold them.
constexpr int kDisplayDelay = 3;
constexpr int kSpareSurfaces = kDisplayDelay + 1;
/// A VP9 or AV1 packet up to this size may only repeat an earlier picture, and so decode none.
constexpr std::size_t kLargestRepeatBytes = 64;

/// Drives cuvid's parser over one span. The parser calls back from inside feed().
class SpanParser {
 public:
  SpanParser(const Span& span, NvdecSession& session, gpu::CudaStream& stream, CancelToken& cancel,
             const FrameHandler& on_frame)
      : span_(span), session_(session), stream_(stream), cancel_(cancel), on_frame_(on_frame) {
    CUVIDPARSERPARAMS params{};
    params.CodecType = session.kind().codec;
    params.ulMaxNumDecodeSurfaces = 1;  // on_sequence() gives the real number.
    params.ulMaxDisplayDelay = kDisplayDelay;
    params.pUserData = this;
    params.pfnSequenceCallback = call<CUVIDEOFORMAT, &SpanParser::on_sequence>;
    params.pfnDecodePicture = call<CUVIDPICPARAMS, &SpanParser::on_decode>;
    params.pfnDisplayPicture = call<CUVIDPARSERDISPINFO, &SpanParser::on_display>;
    CUvideoparser parser = nullptr;
    require(api_.create_parser(&parser, &params), "creating a parser");
    parser_.reset(parser);
  }

  SpanParser(const SpanParser&) = delete;
  SpanParser& operator=(const SpanParser&) = delete;
  ~SpanParser() {
    if (mapped_) stream_.drain();
  }

  void run() {
    PacketReader reader(span_);
    AnnexB annex_b(*span_.stream);
    while (AVPacket* packet = reader.next()) {
      cancel_.heartbeat();
      check_.sent(packet_ = packet->pts);
      if (reader.lacks_reference()) give_up("a reference picture is missing");
      Bytes bytes = annex_b.convert(*packet);
      if (bytes.empty()) {
        check_.damaged(packet_, "invalid data");
      } else {
        const bool has_picture = reorders() || bytes.size() > kLargestRepeatBytes;
        if (has_picture && span_.packets[packet_].frame != Packet::kUndecodable) {
          undecoded_.insert(packet_);
        }
        // With ENDOFPICTURE, the parser takes two fields in one packet for one picture, so they are
        // fed separately.
        const bool h264 = session_.kind().codec == cudaVideoCodec_H264;
        while (!bytes.empty()) {
          const Bytes picture = h264 ? take_h264_picture(bytes) : std::exchange(bytes, {});
          feed({CUVID_PKT_ENDOFPICTURE, picture.size(), picture.data(), 0});
        }
      }
    }
    feed({CUVID_PKT_ENDOFSTREAM, 0, nullptr, 0});
    check_.finish();
  }

 private:
  struct Picture {
    std::int64_t packet;
    int surface;
  };

  /// No exception may pass through the driver.
  template <typename Argument, int (SpanParser::*kMethod)(Argument&)>
  static int call(void* opaque, Argument* argument) noexcept {
    auto& self = *static_cast<SpanParser*>(opaque);
    try {
      return self.failure_ ? 0 : (self.*kMethod)(*argument);
    } catch (...) {
      self.failure_ = std::current_exception();
      return 0;
    }
  }

  [[noreturn]] void give_up(const std::string& cause) const {
    throw DecoderGaveUp(span_.stream->path, cause);
  }

  void require(CUresult status, const char* doing) const {
    if (status != CUDA_SUCCESS) give_up(gpu::nvdec_failure(status, doing));
  }

  void feed(CUVIDSOURCEDATAPACKET packet) {
    const CUresult status = api_.parse(parser_.get(), &packet);
    if (failure_) std::rethrow_exception(failure_);
    require(status, "parsing");
  }

  bool reorders() const {
    const auto codec = session_.kind().codec;
    return codec == cudaVideoCodec_H264 || codec == cudaVideoCodec_HEVC;
  }

  int on_sequence(CUVIDEOFORMAT& in) {
    const NvdecKind& kind = session_.kind();
    const auto& area = in.display_area;
    if (in.chroma_format != kind.chroma || in.bit_depth_luma_minus8 + 8 != kind.depth ||
        in.bit_depth_chroma_minus8 + 8 != kind.depth || (in.coded_width | in.coded_height) & 1) {
      give_up("NVDEC does not take this sample format");
    }
    // A new session would lack the reference frames.
    if (kind.codec == cudaVideoCodec_AV1 && coded_.area() > 0 &&
        std::ranges::count(span_.starts, span_.first_packet + packet_,
                           &RandomAccessPoint::packet) == 0) {
      give_up("the size changes between key frames");
    }
    unverified_.clear();  // All earlier pictures have been shown.
    coded_ = {static_cast<int>(in.coded_width), static_cast<int>(in.coded_height)};
    format_ = span_.stream->format;
    // The parser does not tell how much is cropped at the left and top, but the index does.
    const Stream& stream = *span_.stream;
    if (!stream.cropped) format_.size = {area.right, area.bottom};
    const auto [width, height] = format_.size;
    if ((!stream.cropped && (area.left != 0 || area.top != 0)) || (width | height) & 1 ||
        stream.corner.width + width > coded_.width ||
        stream.corner.height + height > coded_.height) {
      give_up("NVDEC does not take this size");
    }
    format_.padding_bits = kind.depth > 8 ? 16 - kind.depth : 0;
    pixel_aspect_ = stream.cropped ? stream.pixel_aspect : stated_pixel_aspect(in);
    const int surfaces = in.min_num_decode_surfaces + kSpareSurfaces;
    if (!session_.decoder()) start_lock_.emplace();
    if (mapped_) stream_.wait();
    try {
      session_.prepare(coded_, surfaces);
    } catch (const DeviceError& error) {
      give_up(error.what());
    }
    return surfaces;
  }

  /// The parser gives only the display aspect ratio, not the pixels', and may have rounded it.
  Ratio stated_pixel_aspect(const CUVIDEOFORMAT& in) const {
    const auto [x, y] = in.display_aspect_ratio;
    if (!reorders() || x <= 0 || y <= 0) return {};  // Only H.264 and HEVC have a field for it.
    Ratio aspect;
    av_reduce(&aspect.num, &aspect.den, std::int64_t{x} * format_.size.height,
              std::int64_t{y} * format_.size.width, 65535);
    const Ratio first = span_.stream->pixel_aspect;
    return std::abs(aspect.value() / first.value() - 1) < 0.005 ? first : aspect;
  }

  int on_decode(CUVIDPICPARAMS& picture) {
    if (coded_.area() == 0) give_up("NVDEC found no sequence header");
    const auto is_resized = [&](const auto& coded) {
      return Size{static_cast<int>(coded.width), static_cast<int>(coded.height)} != format_.size;
    };
    const auto codec = session_.kind().codec;
    if ((codec == cudaVideoCodec_VP9 && is_resized(picture.CodecSpecific.vp9)) ||
        (codec == cudaVideoCodec_AV1 && is_resized(picture.CodecSpecific.av1))) {
      give_up("the size changes between key frames");
    }
    undecoded_.erase(packet_);
    if (reorders() && !picture.second_field) {
      // A surface's status is lost when it is reused.
      const auto earlier = packet_on_.find(picture.CurrPicIdx);
      if (earlier != packet_on_.end()) verify_through(earlier->second);
      packet_on_[picture.CurrPicIdx] = packet_;
      unverified_.push_back({packet_, picture.CurrPicIdx});
    }
    if (!reorders()) {
      last_surface_[packet_] = picture.CurrPicIdx;
      packet_on_[picture.CurrPicIdx] = packet_;
    }
    require(api_.decode_picture(session_.decoder(), &picture), "decoding");
    ++pictures_decoded_by_thread;
    return 1;
  }

  int on_display(CUVIDPARSERDISPINFO& picture) {
    const std::int64_t packet = packet_shown(picture.picture_index);
    const auto place = check_.shown(packet);
    if (!place) return 1;
    // The parser silently skips a picture that it cannot read, and later ones may predict from it.
    if (!undecoded_.empty() && *undecoded_.begin() <= packet) give_up("NVDEC passed over a packet");

    CUVIDPROCPARAMS params{};
    params.progressive_frame = 1;  // Fields stay woven, as libavcodec gives them.
    params.output_stream = stream_.get();
    unsigned long long address = 0;
    unsigned pitch = 0;
    require(api_.map_frame(session_.decoder(), picture.picture_index, &address, &pitch, &params),
            "mapping a frame");
    // The next frame overwrites this one, but on the same stream, and so after what reads it.
    mapped_ = true;
    const auto unmap = [&](const std::uint8_t*) { api_.unmap_frame(session_.decoder(), address); };
    const std::unique_ptr<std::uint8_t, decltype(unmap)> surface(
        std::bit_cast<std::uint8_t*>(address), unmap);
    verify_through(packet);
    on_frame_(view(surface.get(), pitch), *place);
    start_lock_.reset();
    return 1;
  }

  /// The packet whose picture is on this surface. The parser's timestamps cannot tell: it sorts
  /// them, and gives some to hidden frames.
  std::int64_t packet_shown(int surface) {
    if (reorders()) return packet_on_[surface];
    // Frames come in the order of their packets. Each is the last picture that its packet
    // decoded, or if that decoded none, an earlier picture shown again.
    const std::int64_t packet = check_.oldest_due();
    const auto decoded = last_surface_.extract(packet);
    if (decoded && decoded.mapped() != surface) give_up("NVDEC shows a hidden frame");
    if (!decoded && packet_on_[surface] > packet) give_up("NVDEC passed over a packet");
    return packet;
  }

  /// Checks the decode status of all pictures up to this packet's. Only H.264 and HEVC have one.
  void verify_through(std::int64_t packet) {
    while (!unverified_.empty() && unverified_.front().packet <= packet) {
      CUVIDGETDECODESTATUS status{};
      const Picture picture = unverified_.front();
      api_.get_status(session_.decoder(), picture.surface, &status);
      if (status.decodeStatus == cuvidDecodeStatus_InProgress) {
        cancel_.check();
        std::this_thread::sleep_for(std::chrono::microseconds(100));
        continue;
      }
      if (status.decodeStatus >= cuvidDecodeStatus_Error) {
        check_.damaged(picture.packet, "NVDEC reports errors");
      }
      unverified_.pop_front();
    }
  }

  Frame view(std::uint8_t* surface, std::ptrdiff_t pitch) const {
    const std::ptrdiff_t sample = format_.sample_bytes();
    const std::ptrdiff_t plane = pitch * coded_.height;
    const bool interleaved = format_.chroma_shift_x > 0;
    const auto [left, top] = span_.stream->corner;
    const Plane y{surface + top * pitch + left * sample, pitch, sample};
    const Plane u{surface + plane + (interleaved ? top / 2 : top) * pitch + left * sample, pitch,
                  interleaved ? 2 * sample : sample};
    const Plane v{u.data + (interleaved ? sample : plane), pitch, u.step_bytes};
    return {format_, {y, u, v}, true, nullptr, pixel_aspect_};
  }

  const gpu::Cuvid& api_ = gpu::cuvid();
  const Span& span_;
  NvdecSession& session_;
  gpu::CudaStream& stream_;
  CancelToken& cancel_;
  const FrameHandler& on_frame_;
  SpanCheck check_{span_};
  std::int64_t packet_ = 0;  ///< Being parsed. With ENDOFPICTURE, its picture is decoded at once.
  std::map<int, std::int64_t> packet_on_;     ///< By surface.
  std::map<std::int64_t, int> last_surface_;  ///< By packet.
  std::set<std::int64_t> undecoded_;
  std::deque<Picture> unverified_;
  Size coded_;
  FrameFormat format_;
  Ratio pixel_aspect_;
  bool mapped_ = false;  ///< Work on the stream may be reading the session's output.
  std::exception_ptr failure_;
  std::optional<SessionStartLock> start_lock_;
  // A parser serves one span: a new one is cheap, and remembers no other file's parameter sets.
  std::unique_ptr<void, tcuvidDestroyVideoParser*> parser_{nullptr, api_.destroy_parser};
};

}  // namespace

void NvdecDecoder::decode(const Span& span, CancelToken& cancel, const FrameHandler& on_frame) {
  const StageScope scope(Stage::decode);
  const auto session = NvdecSession::take(span);
  try {
    SpanParser(span, *session, stream_, cancel, on_frame).run();
  } catch (const DecoderGaveUp&) {
    session->reset();
    throw;
  }
}

}  // namespace reelfeed
