#include "media/avi_walk.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <numeric>
#include <vector>

namespace reelfeed {
namespace {

constexpr int kRiffHeaderBytes = 8;
/// A writer that cannot seek, or was interrupted, leaves this as the size.
constexpr std::int64_t kUnknownRiffSize = UINT32_MAX;

std::int64_t little_endian(Bytes bytes) {
  return std::accumulate(bytes.rbegin(), bytes.rend(), std::int64_t{0},
                         [](std::int64_t high, std::uint8_t low) { return high << 8 | low; });
}

struct RiffChunk {
  std::string id;
  std::string form;  ///< The first four bytes of its content, which name a RIFF or a LIST.
  std::int64_t first = 0;
  std::int64_t size = 0;

  RiffChunk(const ByteSource& file, std::int64_t at) : first(at + kRiffHeaderBytes) {
    std::array<std::uint8_t, 12> bytes{};
    file.read_some(at, bytes);
    id.assign(bytes.begin(), bytes.begin() + 4);
    size = little_endian(Bytes(bytes).subspan(4, 4));
    form.assign(bytes.begin() + 8, bytes.end());
  }

  std::int64_t end() const { return first + size; }
  std::int64_t next() const { return end() + size % 2; }
  bool is_list() const { return id == "RIFF" || id == "LIST"; }
};

/// The end and the start of OpenDML index chunks, the last first.
using AviIndexes = std::map<std::int64_t, std::int64_t, std::greater<>>;

/// Adds those that an `indx` chunk lists.
void read_super_index(const ByteSource& file, const RiffChunk& chunk, AviIndexes& indexes) {
  constexpr std::size_t kHead = 24;
  constexpr std::size_t kEntry = 16;
  std::vector<std::uint8_t> bytes(std::min<std::int64_t>(chunk.size, 1 << 20));
  bytes.resize(file.read_some(chunk.first, bytes));
  if (bytes.size() < kHead || bytes[3] != 0) return;  // Not an index of indexes.
  const std::size_t count = std::min<std::size_t>(little_endian(Bytes(bytes).subspan(4, 4)),
                                                  (bytes.size() - kHead) / kEntry);
  for (std::size_t i = 0; i < count; ++i) {
    const Bytes entry = Bytes(bytes).subspan(kHead + i * kEntry);
    const std::int64_t start = little_endian(entry.first(7));
    indexes[start + little_endian(entry.subspan(8, 4))] = start;
  }
}

bool is_avi_chunk(const std::string& id) {
  const auto digit = [&](int i) { return id[i] >= '0' && id[i] <= '9'; };
  return (digit(0) && digit(1)) || id.starts_with("ix") || id.starts_with("JUN") || id == "idx1" ||
         id == "indx";
}

}  // namespace

std::optional<CutAvi> find_avi_cut(const ByteSource& file) {
  if (const RiffChunk riff(file, 0); riff.id != "RIFF" || riff.form != "AVI ") return std::nullopt;
  CutAvi cut;
  AviIndexes indexes;
  std::int64_t riff_end = INT64_MAX;
  // A header has few chunks, and each further gigabyte of an OpenDML file adds two.
  std::int64_t at = 0;
  for (int chunks = 0; chunks < 1 << 14 && at + kRiffHeaderBytes <= file.size(); ++chunks) {
    const RiffChunk chunk(file, at);
    const bool known = chunk.size != kUnknownRiffSize;
    if (chunk.id == "RIFF") {
      riff_end = known ? chunk.next() : INT64_MAX;
      // Some writers count the eight bytes before the content too, so they are not added.
      cut = {known ? at + chunk.size : 0, cut.chunks_start, known ? chunk.end() : 0};
    } else if (at >= riff_end) {
      break;
    } else if (chunk.id == "LIST" && chunk.form == "movi") {
      if (cut.chunks_start == 0) cut.chunks_start = chunk.first + 4;
      if (!known || chunk.size < 4) break;
      cut.chunks_end = chunk.end();
      cut.stated_size = std::max(cut.stated_size, chunk.end() - kRiffHeaderBytes);
    } else if (chunk.id == "idx1") {
      cut.stated_size = std::max(cut.stated_size, known ? chunk.end() : file.size() + 1);
    } else if (chunk.id == "indx") {
      read_super_index(file, chunk, indexes);
    }
    const bool enters = chunk.is_list() && chunk.form != "movi";
    at = enters ? chunk.first + 4 : chunk.next();
  }
  // Each part of an OpenDML file ends in the indexes of its streams. Whole parts may be missing.
  for (const auto& [end, start] : indexes) {
    cut.stated_size = std::max(cut.stated_size, start + 1);
    if (end + kRiffHeaderBytes >= cut.chunks_end) cut.chunks_end = start;
  }
  if (cut.stated_size <= file.size()) return std::nullopt;
  return cut;
}

bool AviWalk::loses_frames_before(std::int64_t position) {
  const std::int64_t chunk = position - kRiffHeaderBytes;
  if (!breaks_before(chunk)) return false;
  at_ = chunk;
  return true;
}

std::optional<std::string> AviWalk::finish() {
  const std::int64_t start = at_;
  // The last chunk may lack the byte that pads it.
  if (cut_.chunks_end - 1 > file_.size()) return cut_short(file_.size(), cut_.stated_size);
  if (breaks_before(cut_.chunks_end - 1)) return damaged_after(start);
  return std::nullopt;
}

bool AviWalk::breaks_before(std::int64_t target) {
  while (at_ < target) {
    const RiffChunk chunk(file_, at_);
    if (chunk.is_list()) {
      at_ = chunk.first + 4;
    } else if (is_avi_chunk(chunk.id) && chunk.end() <= std::min(file_.size(), cut_.chunks_end)) {
      at_ = chunk.next();
    } else {
      return true;
    }
  }
  return false;
}

}  // namespace reelfeed
