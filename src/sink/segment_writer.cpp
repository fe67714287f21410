#include "sink/segment_writer.hpp"

#include <utility>

#include "core/per_process.hpp"
#include "sink/session_limit.hpp"

namespace reelfeed {

SegmentWriter::SegmentWriter(const VideoSettings& settings, std::int64_t frames, int threads,
                             StagedFile& file, CancelToken& cancel, std::optional<int> gpu)
    : encoder_(is_nvenc(settings.encoder)
                   ? per_process<SessionLimit>().open<VideoEncoder>(cancel, settings, frames,
                                                                    threads, gpu)
                   : std::make_shared<VideoEncoder>(settings, frames, threads, gpu)),
      file_(file),
      cancel_(cancel) {}

void SegmentWriter::finish() {
  encode(nullptr);
  file_.finish();
}

void SegmentWriter::encode(const Frame* frame) {
  encoder_->encode(frame, [&](const AVPacket& packet) {
    cancel_.heartbeat();
    if (!std::exchange(has_header_, true)) {
      // libaom gives its header only with the first packet.
      std::size_t size = 0;
      const std::uint8_t* late = av_packet_get_side_data(&packet, AV_PKT_DATA_NEW_EXTRADATA, &size);
      file_.write_header(late ? Bytes(late, size) : encoder_->extradata());
    }
    file_.write_packet(packet);
  });
}

}  // namespace reelfeed
