#include "sink/segment_file.hpp"

#include <bit>

#include "core/trace.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

static_assert(std::endian::native == std::endian::little);

/// The file's header and each packet's: two fields, then the size of what follows.
using Record = std::array<std::uint32_t, 3>;

constexpr std::uint32_t kMagic = 'R' | 'F' << 8 | 'S' << 16 | 'G' << 24;
constexpr std::uint32_t kVersion = 1;

void write_record(StagedFile& file, std::uint32_t first, std::uint32_t second, Bytes data) {
  const StageScope scope(Stage::write);
  const Record record{first, second, static_cast<std::uint32_t>(data.size())};
  file.append({reinterpret_cast<const std::uint8_t*>(record.data()), sizeof record});
  file.append(data);
}

}  // namespace

void write_segment_header(StagedFile& file, Bytes extradata) {
  write_record(file, kMagic, kVersion, extradata);
}

void write_segment_packet(StagedFile& file, const AVPacket& packet) {
  write_record(file, packet.pts, packet.flags & AV_PKT_FLAG_KEY, av::bytes_of(packet));
}

SegmentFile::SegmentFile(const std::filesystem::path& path) : file_(path) {
  const auto require = [&](bool holds) {
    if (!holds) throw InputError(path, "this segment is damaged; start again with --overwrite");
  };
  std::int64_t position = 0;
  const auto next_record = [&] {
    Record record{};
    file_.read(position, {reinterpret_cast<std::uint8_t*>(record.data()), sizeof record});
    position += sizeof record;
    require(position + record[2] <= file_.size());
    return record;
  };
  const Record header = next_record();
  require(header[0] == kMagic && header[1] == kVersion);
  extradata_.resize(header[2]);
  file_.read(position, extradata_);
  for (position += header[2]; position < file_.size(); position += entries_.back().size) {
    const Record record = next_record();
    entries_.push_back({record[0], record[1] != 0, position, record[2]});
  }
  std::vector<bool> seen(entries_.size());
  for (const Entry& entry : entries_) {
    require(entry.frame < std::ssize(seen) && !seen[entry.frame]);
    seen[entry.frame] = true;
  }
}

void SegmentFile::read(const Entry& entry, AVPacket& packet) const {
  av_packet_unref(&packet);
  if (av_new_packet(&packet, static_cast<int>(entry.size)) < 0) throw std::bad_alloc();
  file_.read(entry.position, {packet.data, entry.size});
  packet.flags = entry.key ? AV_PKT_FLAG_KEY : 0;
}

}  // namespace reelfeed
