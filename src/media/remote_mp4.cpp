#include "media/remote_mp4.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <optional>
#include <string_view>
#include <utility>

#include "core/text.hpp"
#include "media/big_endian.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

constexpr const char* kReadKeyFrames = "REELFEED_READ_KEY_FRAMES";

std::shared_ptr<Fetch> request_kept(const ByteSource& file, std::span<const Region> regions) {
  auto fetch = file.will_read(regions);
  fetch->keep_after_reading();
  return fetch;
}

/// With intra refresh, the table lists recovery points that need earlier pictures.
bool names_intra_refresh(Bytes content) {
  const std::string_view text(reinterpret_cast<const char*>(content.data()), content.size());
  return text.find(" intra_refresh=1") != std::string_view::npos ||
         text.find(" intra-refresh") != std::string_view::npos;
}

Entry entry_by_table(const AVStream& video) {
  const char* read_all = std::getenv(kReadKeyFrames);
  if (read_all && std::string_view(read_all) == "1") return Entry::none;
  switch (video.codecpar->codec_id) {
    // The frames of a closed GOP are also right when it is taken for an open one.
    case AV_CODEC_ID_H264:
    case AV_CODEC_ID_HEVC: return Entry::open;
    case AV_CODEC_ID_AV1: return Entry::closed;
    default: return Entry::none;
  }
}

}  // namespace

std::vector<std::shared_ptr<Fetch>> request_mp4_header(const ByteSource& file) {
  constexpr int kMostBoxes = 16;
  constexpr std::int64_t kLargestHeaderBytes = 256 << 20;
  // libavformat fills its buffer, and so reads this far beyond what it needs.
  constexpr std::int64_t kOverreadBytes = 32 << 10;
  std::vector<std::shared_ptr<Fetch>> fetches;
  const auto request = [&](std::int64_t offset, std::int64_t size) {
    const Region region{offset, std::min(size, kLargestHeaderBytes)};
    fetches.push_back(request_kept(file, {&region, 1}));
  };
  std::int64_t at = 0;
  for (int i = 0; file.is_remote() && i < kMostBoxes; ++i) {
    std::array<std::uint8_t, 16> start{};
    if (file.read_some(at, start) < start.size()) break;
    const std::string_view type(reinterpret_cast<const char*>(&start[4]), 4);
    std::uint64_t size = big_endian(Bytes(start).first(4));
    if (size == 1) size = big_endian(Bytes(start).last(8));
    if (size < 8 || std::cmp_greater(size, file.size() - at)) break;
    if (i == 0 && !is_one_of(type, " ftyp moov mdat free skip wide ")) break;
    const std::int64_t end = at + static_cast<std::int64_t>(size);
    if (type == "moov") {
      // A small header has come with the first request, and libavformat reads no more than that.
      if (end + 8 > kOverreadBytes) request(at, end - at + kOverreadBytes);
      break;
    }
    if (type == "mdat") {
      // The header's size is not known yet. It is usually all the rest, and under 1% of the data.
      const std::int64_t rest = file.size() - end;
      request(end, rest < end / 20 + (1 << 20) ? rest : end / 100 + (256 << 10));
    }
    at = end;
  }
  return fetches;
}

RemoteSamples::RemoteSamples(const ByteSource& file, AVStream& video)
    : file_(file), assumed_(entry_by_table(video)), window_(0) {
  constexpr int kEndOfSequenceBytes = 8;  // The index looks for that before an open GOP.
  std::vector<Region> first;
  for (int i = 0; const AVIndexEntry* entry = avformat_index_get_entry(&video, i); ++i) {
    if (entry->size == 0 || entry->pos < 0 || entry->pos > file.size()) continue;
    if (first.size() < kChecked) {
      first_end_ = std::max(first_end_, first.emplace_back(Region{entry->pos, entry->size}).end());
    } else if (entry->flags & AVINDEX_KEYFRAME) {
      const Packet& before = samples_.back();
      key_frames_.push_back(
          {before.position + before.size - kEndOfSequenceBytes, kEndOfSequenceBytes});
      key_frames_.push_back({entry->pos, entry->size});
    }
    // After a cut in an edit list, the times alone do not give the order.
    const bool hidden = entry->flags & AVINDEX_DISCARD_FRAME;
    if (hidden && (entry->flags & AVINDEX_KEYFRAME) && i > 0) assumed_ = Entry::none;
    samples_.push_back({entry->pos, entry->size});
  }
  std::ranges::stable_sort(samples_, {}, &Packet::position);
  std::ranges::stable_sort(key_frames_, {}, &Packet::position);
  first_ = request_kept(file, merge_regions(std::move(first), PacketWindow::kUsualGapBytes));
}

void RemoteSamples::observe(const AVPacket& packet, const PacketHeader& header, Bytes content) {
  if (observed_++ >= kChecked) return;
  const bool listed = packet.flags & AV_PKT_FLAG_KEY;
  // A stream with parameter sets among its packets may change them at any key frame.
  const bool own_sets = assumed_ == Entry::open && (header.sps || header.pps);
  if (listed != (header.entry != Entry::none) || own_sets || header.malformed ||
      header.recovery_point || header.drops_prior ||
      (observed_ == 1 && (header.entry != Entry::closed || names_intra_refresh(content)))) {
    assumed_ = Entry::none;
  }
}

void RemoteSamples::before_read(std::int64_t position) {
  if (position < first_end_) return;
  const auto holder = [&](const std::vector<Packet>& packets) {
    const auto after = std::ranges::upper_bound(packets, position, {}, &Packet::position);
    const bool inside = after != packets.begin() && position < after[-1].position + after[-1].size;
    return inside ? std::optional<std::size_t>(after - packets.begin() - 1) : std::nullopt;
  };
  if (!reads_all_ && !holder(key_frames_)) {
    reads_all_ = true;
    place_ = 0;
    window_ = PacketWindow();
  }
  const std::vector<Packet>& packets = reads_all_ ? samples_ : key_frames_;
  if (const auto place = holder(packets); place && *place >= place_) {
    window_.advance(file_, packets, place_ = *place);
  }
}

void check_assumed_entry(const Stream& stream, std::int64_t packet, const PacketHeader& header) {
  const bool drops_frames = packet > 0 && header.drops_prior && stream.reorder_depth > 0;
  const bool plain = header.entry != Entry::none && !header.splice && !drops_frames;
  if (plain || header.malformed) return;  // The decoder reports damage.
  throw InputError(stream.path,
                   fmt::format("its header lists packet {} as a key frame, but decoding cannot "
                               "start there; set {}=1, so that every key frame is read first",
                               packet, kReadKeyFrames));
}

}  // namespace reelfeed
