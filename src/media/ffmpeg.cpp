#include "media/ffmpeg.hpp"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <string_view>

namespace reelfeed::av {
namespace {

// These two are set when the library is loaded, so that no fork finds one half initialised.
const bool kKeepsQuiet = std::getenv("REELFEED_FFMPEG_LOG") == nullptr;

/// A format context has no field for a log level's offset, so this class finds one in `opaque`.
const AVClass kQuietFormatClass = []() noexcept {
  AVClass quiet = *avformat_get_class();
  quiet.version = LIBAVUTIL_VERSION_INT;  // The library's own class may have more fields.
  quiet.log_level_offset_offset = offsetof(AVFormatContext, opaque);
  return quiet;
}();

std::mutex opening_codec;
void lock_opening() { opening_codec.lock(); }
void unlock_opening() { opening_codec.unlock(); }
[[maybe_unused]] const int kForksWait =
    pthread_atfork(lock_opening, unlock_opening, unlock_opening);

}  // namespace

int log_offset() { return kKeepsQuiet ? kQuietLogOffset : 0; }

void quieten(AVCodecContext& context) { context.log_level_offset = log_offset(); }

void quieten(AVFormatContext& context) {
  if (!kKeepsQuiet) return;
  context.av_class = &kQuietFormatClass;
  std::memcpy(static_cast<void*>(&context.opaque), &kQuietLogOffset, sizeof kQuietLogOffset);
}

std::string error_text(int code) {
  if (code == AVERROR_INVALIDDATA) return "invalid data";
  std::array<char, AV_ERROR_MAX_STRING_SIZE> text{};
  av_strerror(code, text.data(), text.size());
  return text.data();
}

AVCodecID codec_id(const std::string& name) {
  const AVCodecDescriptor* descriptor = avcodec_descriptor_get_by_name(name.c_str());
  return descriptor ? descriptor->id : AV_CODEC_ID_NONE;
}

int open_codec(AVCodecContext& context) {
  // FFmpeg opens most external libraries under a global lock, which a child must not inherit.
  const char* library = context.codec->wrapper_name;
  const std::string_view name = library ? library : "";
  std::unique_lock lock(opening_codec, std::defer_lock);
  if (library && name != "libdav1d" && name != "libx264") lock.lock();
  return avcodec_open2(&context, nullptr, nullptr);
}

void set_extradata(std::uint8_t*& data, int& size, Bytes bytes) {
  if (bytes.empty()) return;
  data = static_cast<std::uint8_t*>(av_mallocz(bytes.size() + AV_INPUT_BUFFER_PADDING_SIZE));
  if (!data) throw std::bad_alloc();
  std::ranges::copy(bytes, data);
  size = static_cast<int>(bytes.size());
}

void set_buffer_callback(AVCodecContext& context, void* opaque,
                         int (*get_buffer)(AVCodecContext*, AVFrame*, int)) {
  context.opaque = opaque;
  context.get_buffer2 = get_buffer;
#if LIBAVCODEC_VERSION_MAJOR < 60
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  context.thread_safe_callbacks = 1;
#pragma GCC diagnostic pop
#endif
}

bool is_key(const AVFrame& picture) {
#ifdef AV_FRAME_FLAG_KEY
  return (picture.flags & AV_FRAME_FLAG_KEY) != 0;
#else
  return picture.key_frame != 0;
#endif
}

FieldOrder field_order(const AVFrame& picture) {
#ifdef AV_FRAME_FLAG_INTERLACED
  const bool interlaced = picture.flags & AV_FRAME_FLAG_INTERLACED;
  const bool top_first = picture.flags & AV_FRAME_FLAG_TOP_FIELD_FIRST;
#else
  const bool interlaced = picture.interlaced_frame != 0;
  const bool top_first = picture.top_field_first != 0;
#endif
  if (!interlaced) return FieldOrder::progressive;
  return top_first ? FieldOrder::top_first : FieldOrder::bottom_first;
}

const std::uint8_t* side_data(const AVStream& stream, AVPacketSideDataType type) {
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 31, 100)
  const AVPacketSideData* side = av_packet_side_data_get(stream.codecpar->coded_side_data,
                                                         stream.codecpar->nb_coded_side_data, type);
  return side ? side->data : nullptr;
#else
  return av_stream_get_side_data(&stream, type, nullptr);
#endif
}

const std::int32_t* display_matrix(const AVStream& stream) {
  return reinterpret_cast<const std::int32_t*>(side_data(stream, AV_PKT_DATA_DISPLAYMATRIX));
}

Handle<AVIOContext> make_reader(void* opaque, int (*read)(void*, std::uint8_t*, int),
                                std::int64_t (*seek)(void*, std::int64_t, int)) {
  constexpr int kBufferBytes = 1 << 15;
  auto* buffer = static_cast<std::uint8_t*>(av_malloc(kBufferBytes));
  AVIOContext* io =
      buffer ? avio_alloc_context(buffer, kBufferBytes, 0, opaque, read, nullptr, seek) : nullptr;
  if (!io) av_free(buffer);
  return own(io);
}

}  // namespace reelfeed::av
