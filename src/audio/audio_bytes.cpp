#include "audio/audio_bytes.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace reelfeed {
namespace {

/// A piece is found by this many of its first bytes.
constexpr std::size_t kNeedleBytes = 8;
/// How far from one piece the next is looked for, and the most that is read ahead.
constexpr std::int64_t kWindowBytes = 1 << 20;
/// To read this much in vain costs about as much as another request.
constexpr std::int64_t kLongestSkippedBytes = 8 << 10;

}  // namespace

void PieceFinder::add(const AVPacket& packet, std::int64_t limit) {
  // The packets of one PES packet, chunk or block have its position, or none.
  if (packet.pos >= 0 && std::exchange(last_position_, packet.pos) != packet.pos)
    cursor_ = packet.pos;
  limit = std::min(std::max(limit, cursor_ + packet.size), file_.size());
  std::size_t step = kNeedleBytes;
  for (Bytes rest = av::bytes_of(packet); !rest.empty();) {
    const Bytes window = rest.size() >= kNeedleBytes ? ahead(limit) : Bytes();
    const auto* hit = static_cast<const std::uint8_t*>(
        window.empty() ? nullptr : memmem(window.data(), window.size(), rest.data(), kNeedleBytes));
    std::size_t size = 0;
    if (hit) {
      const Bytes there = window.subspan(hit - window.data());
      size = std::ranges::mismatch(rest, there).in1 - rest.begin();
      cursor_ += hit - window.data();
      found_.pieces.push_back({cursor_, static_cast<std::int32_t>(size)});
      cursor_ += static_cast<std::int64_t>(size);
      step = kNeedleBytes;
    } else {
      // The steps double, so that a packet that is stored compressed costs few searches.
      size = std::min(std::exchange(step, 2 * step), rest.size());
      found_.pieces.push_back({~std::ssize(found_.kept), static_cast<std::int32_t>(size)});
      found_.kept.insert(found_.kept.end(), rest.data(), rest.data() + size);
    }
    rest = rest.subspan(size);
  }
}

Bytes PieceFinder::ahead(std::int64_t limit) {
  if (cursor_ >= limit) return {};
  if (cursor_ < window_start_ ||
      window_start_ + std::ssize(window_) < std::min(limit, cursor_ + kWindowBytes)) {
    window_start_ = cursor_;
    window_.resize(std::min(limit - cursor_, 2 * kWindowBytes));
    file_.read(window_start_, window_);
  }
  return Bytes(window_).subspan(cursor_ - window_start_);
}

void PieceReader::announce(std::size_t first, std::size_t end) {
  if (!file_.is_remote()) return;
  first_announced_ = first;
  for (const BytePiece& piece : std::span(bytes_.pieces).first(end).subspan(first))
    announced_.push_back({piece.position, piece.size});
}

const AVPacket& PieceReader::read(const AudioPacket& packet, std::size_t ahead) {
  const std::size_t end = std::size_t{packet.first_piece} + packet.pieces;
  int size = 0;
  for (std::size_t i = packet.first_piece; i < end; ++i) size += bytes_.pieces[i].size;
  av_packet_unref(packet_.get());
  if (av_new_packet(packet_.get(), size) < 0) throw std::bad_alloc();
  std::uint8_t* out = packet_->data;
  for (std::size_t i = packet.first_piece; i < end; ++i) {
    out = std::copy_n(content(i, std::max(ahead, end)), bytes_.pieces[i].size, out);
  }
  return *packet_;
}

const std::uint8_t* PieceReader::content(std::size_t piece, std::size_t ahead) {
  const auto [position, size] = bytes_.pieces[piece];
  if (position < 0) return bytes_.kept.data() + ~position;
  if (position < window_start_ || position + size > window_start_ + std::ssize(window_)) {
    if (!announced_.empty()) {
      requests_.advance(file_, announced_, piece - first_announced_);
      ahead = piece + 1;  // The pieces after it may be in another request.
    }
    std::int64_t end = position + size;
    for (const BytePiece& next : std::span(bytes_.pieces).first(ahead).subspan(piece + 1)) {
      if (next.position < 0) continue;
      if (next.position < end || next.position > end + kLongestSkippedBytes ||
          next.position + next.size > position + kWindowBytes) {
        break;
      }
      end = next.position + next.size;
    }
    window_start_ = position;
    window_.resize(end - position);
    file_.read(position, window_);
  }
  return window_.data() + (position - window_start_);
}

}  // namespace reelfeed
