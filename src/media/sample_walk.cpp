#include "media/sample_walk.hpp"

#include "media/numbering.hpp"

namespace reelfeed {
namespace {

constexpr int kHeadSamples = 48;

}  // namespace

SampleWalk::SampleWalk(Demuxer& demuxer, AVStream& video) : demuxer_(demuxer), video_(video) {
  const int count = avformat_index_get_entries_count(&video);
  for (int i = 0; i < count; ++i) {
    const AVIndexEntry& entry = *avformat_index_get_entry(&video, i);
    if (entry.size <= 0 || entry.pos < 0 || entry.pos > demuxer.file().size() - entry.size ||
        !is_plausible(entry.timestamp)) {
      return;
    }
    if (entry.flags == AVINDEX_KEYFRAME) tail_ = i;
  }
  if (tail_ > 2 * kHeadSamples) offsets_ = demuxer.mp4_header().display_offsets(video.id, count);
}

bool SampleWalk::read(AVPacket& packet) {
  if (offsets_.empty()) return demuxer_.read(packet);
  if (next_ >= kHeadSamples && next_ < tail_) {
    if (packet.buf) av_packet_unref(&packet);
    predict(next_++, packet);
    return true;
  }
  if (next_ == tail_ && !demuxer_.seek_to_last_key_frame(tail_)) throw Disagreement();
  const bool found = demuxer_.read(packet);
  if (found && packet.stream_index != video_.index) return true;
  if (next_ == 0 && found && is_plausible(packet.pts) && is_plausible(packet.dts))
    shift_ = packet.pts - packet.dts - offsets_[0];
  const bool due = next_ < std::ssize(offsets_);
  if (found != due || (found && !agrees(next_, packet))) {
    if (next_ >= kHeadSamples) throw Disagreement();
    offsets_.clear();
  }
  ++next_;
  return found;
}

void SampleWalk::predict(int sample, AVPacket& packet) const {
  const AVIndexEntry& entry = *avformat_index_get_entry(&video_, sample);
  packet.stream_index = video_.index;
  packet.pos = entry.pos;
  packet.size = entry.size;
  packet.dts = entry.timestamp;
  packet.pts = entry.timestamp + shift_ + offsets_[sample];
  packet.flags = (entry.flags & AVINDEX_KEYFRAME ? AV_PKT_FLAG_KEY : 0) |
                 (entry.flags & AVINDEX_DISCARD_FRAME ? AV_PKT_FLAG_DISCARD : 0);
}

bool SampleWalk::agrees(int sample, const AVPacket& packet) const {
  AVPacket own{};
  predict(sample, own);
  return own.pos == packet.pos && own.size == packet.size && own.dts == packet.dts &&
         own.pts == packet.pts && own.flags == (packet.flags & ~AV_PKT_FLAG_DISPOSABLE);
}

}  // namespace reelfeed
