#include "media/flv_walk.hpp"

#include <array>

#include "media/big_endian.hpp"

namespace reelfeed {
namespace {

constexpr int kFlvTagHeaderBytes = 11;
constexpr int kFlvAudio = 8;
constexpr int kFlvVideo = 9;

}  // namespace

FlvWalk::FlvWalk(const ByteSource& file) : file_(file) {
  std::array<std::uint8_t, 4> header_size{};
  file_.read_some(5, header_size);
  at_ = static_cast<std::int64_t>(big_endian(header_size)) + 4;
}

bool FlvWalk::loses_frames_before(std::int64_t position) {
  if (position < 0) return false;
  const Tag tag = read_tag(position);
  if (tag.codec >= 0) codec_ = tag.codec;
  const bool lost = walk_to(position) || at_ != position;
  media_end_ = tag.end;
  at_ = tag.end + 4;
  return lost;
}

std::optional<std::string> FlvWalk::finish() {
  const std::int64_t start = at_;
  const bool lost = walk_to(file_.size() - kFlvTagHeaderBytes + 1);
  if (media_end_ > file_.size()) return cut_short(file_.size(), media_end_);
  return lost ? std::optional(damaged_after(start)) : std::nullopt;
}

FlvWalk::Tag FlvWalk::read_tag(std::int64_t at) const {
  std::array<std::uint8_t, kFlvTagHeaderBytes + 2> bytes{};
  file_.read_some(at, bytes);
  const auto size = static_cast<std::int64_t>(big_endian(Bytes(bytes).subspan(1, 3)));
  Tag tag{bytes[0] & 31, at + kFlvTagHeaderBytes + size};
  const int flags = bytes[kFlvTagHeaderBytes];
  const int low = flags & 15;
  if (tag.type != kFlvVideo || (flags >> 4 & 7) == 5) return tag;  // Frame type 5 is a command.
  if (flags & 128) {  // Enhanced FLV has the packet type there, and names the codec after it.
    if ((low == 1 || low == 3) && size > 8) tag.codec = 128;
  } else if (low == 7 || low == 9 || low == 12) {  // H.264, MPEG-4 and HEVC have a packet type.
    if (bytes.back() == 1 && size > 5) tag.codec = low;
  } else if (size > 2) {
    tag.codec = low;
  }
  return tag;
}

/// Returns whether there is a picture or damage before `target`.
bool FlvWalk::walk_to(std::int64_t target) {
  while (at_ < target) {
    const Tag tag = read_tag(at_);
    const bool media = tag.type == kFlvAudio || tag.type == kFlvVideo;
    if (media) media_end_ = tag.end;
    // Besides script data, recordings have other messages of RTMP, whose types lie around it.
    if (!media && (tag.type < 15 || tag.type > 22)) return true;
    if (tag.codec >= 0 && tag.codec == codec_) return true;
    at_ = tag.end + 4;
  }
  return false;
}

}  // namespace reelfeed
