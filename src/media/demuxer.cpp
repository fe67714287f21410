#include "media/demuxer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "media/asf_walk.hpp"
#include "media/avi_walk.hpp"
#include "media/edit_pauses.hpp"
#include "media/flv_walk.hpp"
#include "media/limits.hpp"
#include "media/matroska_walk.hpp"
#include "media/ogg_walk.hpp"
#include "media/program_walk.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

// Left out: playlists and the like, which name other files, and demuxers that show text as video.
constexpr const char* kContainers =
    "mov,matroska,avi,mpegts,mpeg,flv,ivf,ogg,asf,mxf,nut,dv,rm,wtv,gif,apng,yuv4mpegpipe,"
    "h264,hevc,vvc,av1,obu,m4v,mpegvideo,mjpeg,vc1,h263,jpeg_pipe,png_pipe,"
    "wav,mp3,flac,aac";

int refuse_to_open(AVFormatContext* /*context*/, AVIOContext** /*io*/, const char* /*url*/,
                   int /*flags*/, AVDictionary** /*options*/) {
  return AVERROR(EPERM);
}

bool is_moving_picture(const AVStream* stream) {
  return stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
         !(stream->disposition & AV_DISPOSITION_ATTACHED_PIC);
}

/// libavformat times an AVI's G.722 and G.726 by their blocks, but FFmpeg writes the time base of
/// whole chunks.
void correct_avi_time_base(AVStream& stream) {
  const AVCodecParameters& codec = *stream.codecpar;
  if (codec.codec_id != AV_CODEC_ID_ADPCM_G722 && codec.codec_id != AV_CODEC_ID_ADPCM_G726) return;
  const int bits = codec.codec_id == AV_CODEC_ID_ADPCM_G722 ? 4 : codec.bits_per_coded_sample;
  if (codec.block_align <= 0 || codec.sample_rate <= 0 || bits <= 0) return;
  av_reduce(&stream.time_base.num, &stream.time_base.den, std::int64_t{8} * codec.block_align,
            std::int64_t{bits} * codec.sample_rate, INT32_MAX);
}

}  // namespace

Demuxer::Demuxer(const std::filesystem::path& path, Probe probe, const Extent& extent, Edits edits)
    : file_(open_source(path, extent)) {
  check_frame_count(path, mp4_header_.most_frames());
  io_ = av::make_reader(
      this,
      [](void* self, std::uint8_t* out, int size) {
        return static_cast<Demuxer*>(self)->read_bytes(out, size);
      },
      [](void* self, std::int64_t offset, int whence) {
        return static_cast<Demuxer*>(self)->seek(offset, whence);
      });
  AVFormatContext* context = av::own(avformat_alloc_context()).release();
  context->pb = io_.get();
  context->io_open = refuse_to_open;
  context->format_whitelist = av_strdup(kContainers);
  // Only the extension is shown to FFmpeg, as a hint for streams without a container.
  const std::string name = "input" + extension_of(path);
  AVDictionary* options = nullptr;
  if (edits == Edits::ignored) av_dict_set(&options, "ignore_editlist", "1", 0);
  const int opened = avformat_open_input(&context, name.c_str(), nullptr, &options);
  av_dict_free(&options);
  context_.reset(context);
  check(opened, "not a video, or its header is missing or damaged");
  if (container() == "avi") {
    for (AVStream* stream : std::span(context->streams, context->nb_streams))
      correct_avi_time_base(*stream);
  }

  const bool described = container() == "mov" || container() == "matroska";
  if (probe == Probe::always || (probe == Probe::if_needed && !described)) find_streams();
}

void Demuxer::find_streams() {
  std::vector<AVDictionary*> options(context_->nb_streams);
  for (auto& one : options) {
    av_dict_set_int(&one, "max_pixels", 2 * kMostVideoPixels, 0);
    av_dict_set_int(&one, "log_level_offset", av::log_offset(), 0);
  }
  const int code =
      avformat_find_stream_info(context_.get(), options.empty() ? nullptr : options.data());
  for (auto& one : options) av_dict_free(&one);
  // It also fails if the first key frame is damaged, which the index then finds and steps over.
  const bool usable =
      std::any_of(context_->streams, context_->streams + context_->nb_streams, [](AVStream* s) {
        return is_moving_picture(s) && s->codecpar->codec_id != AV_CODEC_ID_NONE;
      });
  check(usable && code != AVERROR(ENOMEM) ? 0 : code, "its streams cannot be read");
}

void Demuxer::check_length() {
  if (container() == "matroska") walk_ = std::make_unique<MatroskaWalk>(*file_);
  if (container() == "flv") walk_ = std::make_unique<FlvWalk>(*file_);
  if (container() == "mpeg") walk_ = std::make_unique<ProgramWalk>(*file_);
  if (container() == "ogg") walk_ = std::make_unique<OggWalk>(*file_, video_index_);
  if (container() == "asf")
    walk_ = std::make_unique<AsfWalk>(*file_, context_->streams[video_index_]->id);
  if (const auto cut = container() == "avi" ? find_avi_cut(*file_) : std::nullopt) {
    walk_ = std::make_unique<AviWalk>(*file_, *cut);
  }
}

void Demuxer::lose(Loss loss) {
  if (!tolerant_) throw InputError(file_->path(), loss.cause);
  loss_ = std::move(loss);
}

std::string Demuxer::container() const {
  return std::string(split(context_->iformat->name, ',')[0]);
}

int Demuxer::video_streams() const {
  return static_cast<int>(std::count_if(context_->streams, context_->streams + context_->nb_streams,
                                        is_moving_picture));
}

AVStream& Demuxer::select_video(int number) {
  AVStream* video = nullptr;
  int count = 0;
  for (AVStream* stream : std::span(context_->streams, context_->nb_streams)) {
    if (is_moving_picture(stream) && count++ == number) {
      video = stream;
    } else {
      stream->discard = AVDISCARD_ALL;
    }
  }
  if (count == 0) throw InputError(file_->path(), "has no video stream");
  if (!video) {
    throw InputError(file_->path(), fmt::format("has no video stream {}; the last is stream {}",
                                                number, count - 1));
  }
  video_index_ = video->index;
  if (container() == "mov") hide_pauses(*this, *video);
  loss_finder_.emplace(*file_, *video, container());
  return *video;
}

void Demuxer::skip_content(AVStream& stream) {
  skipped_ = &stream;
  context_->flags |= AVFMT_FLAG_NOPARSE | AVFMT_FLAG_NOFILLIN;
  io_->direct = 1;  // Each sample then reaches read_bytes() as one request.
}

bool Demuxer::read(AVPacket& packet) {
  av_packet_unref(&packet);
  if (ended_) return false;
  const int code = av_read_frame(context_.get(), &packet);
  if (read_failure_) std::rethrow_exception(read_failure_);
  if (code < 0) {
    const auto walk = std::move(walk_);
    if (const auto cause = walk ? walk->finish() : std::nullopt) {
      lose({*cause, loss_finder_ ? loss_finder_->suspects() : 0});
    } else if (code != AVERROR_EOF) {
      lose({fmt::format("damaged near byte {} ({})", position_, av::error_text(code))});
    } else if (auto loss = loss_finder_ ? loss_finder_->finish() : std::nullopt) {
      lose(std::move(*loss));
    }
    return false;
  }
  if (skipped_ && packet.stream_index == skipped_->index) ++next_sample_;
  if (packet.stream_index == video_index_) {
    const bool skipped = walk_ && walk_->loses_frames_before(packet.pos);
    ended_ = skipped && !walk_->has_times();
    if (auto loss = loss_finder_->check(packet)) {
      lose(std::move(*loss));
    } else if (skipped) {
      lose(
          {fmt::format("damaged before byte {} (frames are lost)", packet.pos), walk_->suspects()});
    }
  }
  return !ended_;
}

void Demuxer::seek_to_byte(std::int64_t position) {
  check(av_seek_frame(context_.get(), -1, position, AVSEEK_FLAG_BYTE),
        fmt::format("cannot seek to byte {}", position));
}

void Demuxer::seek_to_time(int stream, std::int64_t stamp) {
  const bool known = stream >= 0 && std::cmp_less(stream, context_->nb_streams);
  check(known ? av_seek_frame(context_.get(), stream, stamp, AVSEEK_FLAG_BACKWARD)
              : AVERROR_STREAM_NOT_FOUND,
        fmt::format("cannot seek to timestamp {}", stamp));
}

int Demuxer::read_bytes(std::uint8_t* out, int size) noexcept {
  const AVIndexEntry* sample =
      skipped_ ? avformat_index_get_entry(skipped_, next_sample_) : nullptr;
  if (!sample || sample->pos != position_ || sample->size != size) {
    try {
      size = static_cast<int>(file_->read_some(position_, {out, static_cast<std::size_t>(size)}));
    } catch (...) {
      read_failure_ = std::current_exception();
      return AVERROR(EIO);
    }
  }
  position_ += size;
  return size > 0 ? size : AVERROR_EOF;
}

std::int64_t Demuxer::seek(std::int64_t offset, int whence) noexcept {
  if (whence & AVSEEK_SIZE) return file_->size();
  whence &= ~AVSEEK_FORCE;
  if (whence != SEEK_SET) offset += whence == SEEK_CUR ? position_ : file_->size();
  if (offset < 0) return AVERROR(EINVAL);
  return position_ = offset;
}

void Demuxer::check(int code, const std::string& doing) {
  if (read_failure_) std::rethrow_exception(read_failure_);
  if (code < 0)
    throw InputError(file_->path(), fmt::format("{} ({})", doing, av::error_text(code)));
}

}  // namespace reelfeed
