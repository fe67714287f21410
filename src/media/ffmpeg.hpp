// FFmpeg's headers, owning handles for its types, and the differences between its versions.
#pragma once
extern "C" {
#include <libavcodec/avcodec.h>
#include <libavcodec/bsf.h>
#include <libavformat/avformat.h>
#include <libavutil/audio_fifo.h>
#include <libavutil/dovi_meta.h>
#include <libavutil/mastering_display_metadata.h>
#include <libavutil/opt.h>
#include <libavutil/pixdesc.h>
#include <libswresample/swresample.h>
#include <libswscale/swscale.h>
}

#include <memory>
#include <new>
#include <string>

#include "core/span.hpp"

namespace reelfeed::av {

/// In containers that allow timestamp discontinuities, a longer gap is one, as it is for ffmpeg.
inline constexpr int kLongestPauseSeconds = 10;

struct Free {
  void operator()(AVFrame* p) const { av_frame_free(&p); }
  void operator()(AVPacket* p) const { av_packet_free(&p); }
  void operator()(AVCodecContext* p) const { avcodec_free_context(&p); }
  void operator()(AVCodecParserContext* p) const { av_parser_close(p); }
  void operator()(AVBSFContext* p) const { av_bsf_free(&p); }
  void operator()(AVAudioFifo* p) const { av_audio_fifo_free(p); }
  void operator()(SwrContext* p) const { swr_free(&p); }
  void operator()(SwsContext* p) const { sws_freeContext(p); }
  void operator()(AVFormatContext* p) const {
    p->iformat ? avformat_close_input(&p) : avformat_free_context(p);
  }
  void operator()(AVIOContext* p) const {
    av_freep(&p->buffer);
    avio_context_free(&p);
  }
};

template <typename T>
using Handle = std::unique_ptr<T, Free>;

/// Added to the level of a message, it makes even a fatal one less urgent than a trace.
inline constexpr int kQuietLogOffset = 64;
/// That, or 0 if REELFEED_FFMPEG_LOG is set.
int log_offset();

/// Keeps a context's messages out of FFmpeg's log, unless REELFEED_FFMPEG_LOG is set. The log's
/// level and its callback belong to the program, and our failures become exceptions.
void quieten(AVCodecContext& context);
void quieten(AVFormatContext& context);

/// Takes the result of one of FFmpeg's allocating functions, and quietens it if it is a context.
template <typename T>
Handle<T> own(T* allocated) {
  if (!allocated) throw std::bad_alloc();
  if constexpr (requires { quieten(*allocated); }) quieten(*allocated);
  return Handle<T>(allocated);
}

std::string error_text(int code);

AVCodecID codec_id(const std::string& name);

/// avcodec_open2() for the codec that the context was allocated with. It is safe while another
/// thread forks.
int open_codec(AVCodecContext& context);

/// Gives a codec context or codec parameters their own padded copy of `bytes`.
void set_extradata(std::uint8_t*& data, int& size, Bytes bytes);

inline Bytes bytes_of(const AVPacket& packet) {
  return {packet.data, static_cast<std::size_t>(packet.size)};
}

/// Sets `get_buffer2` and `opaque`. Any of the decoder's threads may call `get_buffer`.
void set_buffer_callback(AVCodecContext& context, void* opaque,
                         int (*get_buffer)(AVCodecContext*, AVFrame*, int));

bool is_key(const AVFrame& picture);
FieldOrder field_order(const AVFrame& picture);

/// The stream's side data of this type, or null.
const std::uint8_t* side_data(const AVStream& stream, AVPacketSideDataType type);
/// The nine numbers of the stream's display matrix, or null.
const std::int32_t* display_matrix(const AVStream& stream);

/// An I/O context that reads through callbacks.
Handle<AVIOContext> make_reader(void* opaque, int (*read)(void*, std::uint8_t*, int),
                                std::int64_t (*seek)(void*, std::int64_t, int));

}  // namespace reelfeed::av
