// The syntax is that of ISO/IEC 13818-1, 2.5.3, and of ISO/IEC 11172-1, 2.4.3.
#include "media/program_walk.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "media/big_endian.hpp"
#include "media/mpeg_units.hpp"

namespace reelfeed {
namespace {

constexpr int kProgramEnd = 0xB9;  ///< The lowest start code that is not one of video.
constexpr int kPack = 0xBA;
constexpr int kSystemHeader = 0xBB;
constexpr std::size_t kPesPrefixBytes = 6;

/// The length of the pack header, or 0 if its marker bits are wrong.
int pack_header_bytes(Bytes head) {
  if ((head[4] & 0xC4) == 0x44 && (head[12] & 3) == 3) return 14 + (head[13] & 7);
  return (head[4] & 0xF1) == 0x21 && (head[11] & 1) == 1 ? 12 : 0;
}

/// Whether `fields`, which follow the length of a PES packet, begin as either standard has them.
bool is_pes_header(Bytes fields, std::size_t length) {
  constexpr std::size_t kMostStuffing = 16;
  std::size_t at = 0;
  while (at < kMostStuffing && fields[at] == 0xFF) ++at;
  if (fields[at] == 0xFF) return length > at;  // More than is allowed, but libavformat takes it.
  if (fields[at] >> 6 == 1) at += 2;
  if (fields[at] >> 6 == 2) return length >= at + 3 + fields[at + 2];
  return length > at && (fields[at] >> 5 == 1 || fields[at] == 0x0F);
}

/// Whether so many stray bytes may have been packs. A Video CD has whole sectors of zeros.
bool is_hole(std::int64_t bytes, bool is_mpeg1) {
  constexpr std::int64_t kSlack = 100;
  return bytes >= 1024 && !(is_mpeg1 && (bytes % 2324 < kSlack || bytes % 2352 < kSlack));
}

}  // namespace

/// Whether the video in the PES packet at `at_` begins with the headers of a new recording.
bool ProgramWalk::begins_sequence() const {
  std::array<std::uint8_t, 96> bytes{};
  file_.read_some(at_ + 4, bytes);
  const StartCodes first(bytes);
  if (!first) return false;
  const int code = first.code();
  // The references of H.264 and HEVC are checked, so their delimiters and first sets may pass.
  constexpr std::array kBeginnings{mpeg2::kSequence, mpeg4::kSequence, 0x09, 0x67, 0x40, 0x46};
  return std::ranges::count(kBeginnings, code) > 0;
}

bool ProgramWalk::loses_frames_before(std::int64_t position) {
  bool loses = false;
  while (at_ < std::min(position + (after_hole_ ? 1 : 0), file_.size())) loses |= !step();
  return loses;
}

std::optional<std::string> ProgramWalk::finish() {
  const std::int64_t from = at_;
  if (!loses_frames_before(file_.size())) return std::nullopt;
  return damaged_after(from);
}

/// Goes over one unit. Returns false if it was video that a demuxer cannot read.
bool ProgramWalk::step() {
  std::array<std::uint8_t, 32> bytes{};
  const Bytes head = bytes;
  if (file_.read_some(at_, bytes) < bytes.size()) {
    at_ = file_.size();
    return true;
  }
  const int code = big_endian(head.first(3)) == 1 ? head[3] : 0;
  const std::size_t length = big_endian(head.subspan(4, 2));
  const bool packet_due = std::exchange(after_pack_, false);
  if (code == kPack && pack_header_bytes(head) > 0) {
    at_ += pack_header_bytes(head);
    is_mpeg1_ = (head[4] & 0xC0) == 0;
    return in_chain_ = after_pack_ = true;
  }
  const bool video = code >> 4 == 0xE;
  if (in_chain_ && code > kPack &&
      (!video || is_pes_header(head.subspan(kPesPrefixBytes), length))) {
    const bool lost = video && std::exchange(after_hole_, false) && !begins_sequence();
    has_video_ |= video;
    at_ += static_cast<std::int64_t>(kPesPrefixBytes + length);
    after_pack_ = code == kSystemHeader;
    return !lost;
  }
  const std::int64_t from = at_;
  const Gap gap = resynchronise();
  after_hole_ |= has_video_ && is_hole(at_ - from, is_mpeg1_);
  const bool lost = in_chain_ && (video || (packet_due && code < kProgramEnd && gap.has_video));
  // What follows a lost packet is in place, but other junk may hold false start codes.
  in_chain_ = lost;
  if (lost) lost_pictures_ += gap.pictures;
  return !lost;
}

/// Goes to the next start code of the program stream, as libavformat does.
ProgramWalk::Gap ProgramWalk::resynchronise() {
  constexpr std::size_t kOverlap = 3;
  Gap gap;
  std::array<std::uint8_t, 4096> bytes{};
  for (++at_;; at_ += bytes.size() - kOverlap) {
    const std::size_t count = file_.read_some(at_, bytes);
    for (StartCodes codes(Bytes(bytes).first(count)); codes; codes.next()) {
      if (codes.code() >= kProgramEnd) {
        at_ += static_cast<std::int64_t>(codes.offset());
        return gap;
      }
      gap.has_video = true;
      if (codes.code() == mpeg2::kPicture) ++gap.pictures;
    }
    if (count < bytes.size()) break;
  }
  at_ = file_.size();
  return gap;
}

}  // namespace reelfeed
