#include "sink/segment_file.hpp"

extern "C" {
#include <libavutil/crc.h>
}

#include <algorithm>
#include <bit>

#include "core/trace.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

static_assert(std::endian::native == std::endian::little);

/// The file's header and each packet's: two fields, then the size of what follows.
using Record = std::array<std::uint32_t, 3>;

constexpr std::uint32_t kMagic = 'R' | 'F' << 8 | 'S' << 16 | 'G' << 24;
constexpr std::uint32_t kVersion = 2;

template <typename T>
std::span<std::uint8_t> bytes_in(T& value) {
  return {reinterpret_cast<std::uint8_t*>(&value), sizeof value};
}

std::uint32_t extend_crc(std::uint32_t crc, Bytes bytes) {
  if (bytes.empty()) return crc;  // av_crc() does not take a null pointer.
  return ~av_crc(av_crc_get_table(AV_CRC_32_IEEE_LE), ~crc, bytes.data(), bytes.size());
}

}  // namespace

void SegmentFileWriter::write_header(Bytes extradata) { write_record(kMagic, kVersion, extradata); }

void SegmentFileWriter::write_packet(const AVPacket& packet) {
  write_record(packet.pts, packet.flags & AV_PKT_FLAG_KEY, av::bytes_of(packet));
}

void SegmentFileWriter::finish() {
  const StageScope scope(Stage::write);
  file_.append(bytes_in(crc_));
  file_.sync();
  file_.commit(true);
}

void SegmentFileWriter::write_record(std::uint32_t first, std::uint32_t second, Bytes data) {
  const StageScope scope(Stage::write);
  Record record{first, second, static_cast<std::uint32_t>(data.size())};
  for (const Bytes bytes : {Bytes(bytes_in(record)), data}) {
    file_.append(bytes);
    crc_ = extend_crc(crc_, bytes);
  }
}

SegmentFile::SegmentFile(const std::filesystem::path& path) : file_(open_source(path)) {
  const auto require = [&](bool holds) {
    if (!holds) throw InputError(path, "this segment is damaged; use --resume to make it again");
  };
  std::int64_t position = 0;
  const auto next_record = [&] {
    Record record{};
    file_->read(position, bytes_in(record));
    position += sizeof record;
    require(position + record[2] <= file_->size());
    return record;
  };
  const Record header = next_record();
  require(header[0] == kMagic && (header[1] == 1 || header[1] == kVersion));
  std::int64_t end = file_->size();
  if (header[1] > 1) {
    end -= sizeof(std::uint32_t);
    file_->read(end, bytes_in(crc_.emplace()));
  }
  extradata_.resize(header[2]);
  file_->read(position, extradata_);
  for (position += header[2]; position < end; position += entries_.back().size) {
    const Record record = next_record();
    entries_.push_back({record[0], record[1] != 0, position, record[2]});
  }
  require(position == end);
  std::vector<bool> seen(entries_.size());
  for (const Entry& entry : entries_) {
    require(entry.frame < std::ssize(seen) && !seen[entry.frame]);
    seen[entry.frame] = true;
  }
}

bool SegmentFile::is_whole(const std::filesystem::path& path, std::int64_t frames) try {
  const SegmentFile segment(path);
  if (std::ssize(segment.entries_) != frames) return false;
  if (!segment.crc_) return true;
  const std::int64_t end = segment.file_->size() - std::int64_t{sizeof(std::uint32_t)};
  std::vector<std::uint8_t> block(std::min<std::int64_t>(end, 1 << 20));
  std::uint32_t crc = 0;
  for (std::int64_t position = 0; position < end; position += std::ssize(block)) {
    block.resize(std::min<std::int64_t>(std::ssize(block), end - position));
    segment.file_->read(position, block);
    crc = extend_crc(crc, block);
  }
  return crc == segment.crc_;
} catch (const InputError&) {
  return false;
}

void SegmentFile::read(const Entry& entry, AVPacket& packet) const {
  av_packet_unref(&packet);
  if (av_new_packet(&packet, static_cast<int>(entry.size)) < 0) throw std::bad_alloc();
  file_->read(entry.position, {packet.data, entry.size});
  packet.flags = entry.key ? AV_PKT_FLAG_KEY : 0;
}

}  // namespace reelfeed
