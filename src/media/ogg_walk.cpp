// The syntax is that of RFC 3533, section 6.
#include "media/ogg_walk.hpp"

extern "C" {
#include <libavutil/crc.h>
#include <libavutil/intreadwrite.h>
}

#include <algorithm>
#include <numeric>
#include <utility>

namespace reelfeed {

bool OggWalk::loses_frames_before(std::int64_t position) {
  while (at_ <= position && at_ < file_.size()) step();
  return std::exchange(lost_, false) || (position >= 0 && position == after_loss_);
}

std::optional<std::string> OggWalk::finish() {
  const std::int64_t from = last_page_;
  while (at_ < file_.size()) step();
  if (lost_) return damaged_after(from);
  // A recording that was stopped between two pages has no last page either.
  if (ended_ || !broken_) return std::nullopt;
  return fmt::format("the file is cut short or damaged after byte {}", last_page_);
}

void OggWalk::step() {
  constexpr int kFirstPage = 2;
  constexpr int kLastPage = 4;
  if (!read_page()) {
    broken_ = true;
    at_ = find(file_, at_ + 1, "OggS");
    return;
  }
  const std::int64_t position = std::exchange(at_, at_ + std::ssize(page_));
  const std::uint32_t serial = AV_RL32(&page_[14]);
  const std::uint32_t number = AV_RL32(&page_[18]);
  const bool first = (page_[5] & kFirstPage) != 0;
  if (first && streams_before_-- == 0) serial_ = serial;
  if (serial != serial_) return;
  // Who joins a live stream gets its headers, and then pages with later numbers.
  const bool joined = !broken_ && !has_pictures_;
  if (!first && number != next_number_ && !joined) {
    lost_ = true;
    after_loss_ = position;
  }
  has_pictures_ |= AV_RL64(&page_[6]) != 0 && AV_RL64(&page_[6]) != UINT64_MAX;
  next_number_ = number + 1;
  last_page_ = position;
  ended_ = (page_[5] & kLastPage) != 0;
  broken_ = false;
}

/// Returns false unless a whole page with the right checksum is at `at_`.
bool OggWalk::read_page() {
  constexpr std::size_t kHeaderBytes = 27;
  constexpr std::size_t kChecksum = 22;
  const auto extend = [&](std::size_t count) {
    const std::size_t had = page_.size();
    page_.resize(had + count);
    return file_.read_some(at_ + static_cast<std::int64_t>(had), std::span(page_).subspan(had)) ==
           count;
  };
  page_.clear();
  if (!extend(kHeaderBytes) || AV_RB32(page_.data()) != 0x4F676753 || !extend(page_.back()) ||
      !extend(std::accumulate(page_.begin() + kHeaderBytes, page_.end(), std::size_t{0}))) {
    return false;
  }
  const std::uint32_t stated = AV_RB32(&page_[kChecksum]);
  std::fill_n(&page_[kChecksum], 4, 0);
  return av_crc(av_crc_get_table(AV_CRC_32_IEEE), 0, page_.data(), page_.size()) == stated;
}

}  // namespace reelfeed
