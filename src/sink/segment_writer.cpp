#include "sink/segment_writer.hpp"

#include <utility>

#include "core/trace.hpp"
#include "sink/segment_file.hpp"

namespace reelfeed {

void SegmentWriter::finish() {
  encode(nullptr);
  const StageScope scope(Stage::write);
  file_.sync();
  file_.commit(true);
}

void SegmentWriter::encode(const Frame* frame) {
  encoder_.encode(frame, [&](const AVPacket& packet) {
    pulse_.beat();
    if (!std::exchange(has_header_, true)) {
      // libaom gives its header only with the first packet.
      std::size_t size = 0;
      const std::uint8_t* late = av_packet_get_side_data(&packet, AV_PKT_DATA_NEW_EXTRADATA, &size);
      write_segment_header(file_, late ? Bytes(late, size) : encoder_.extradata());
    }
    write_segment_packet(file_, packet);
  });
}

}  // namespace reelfeed
