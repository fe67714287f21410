#include "input/set_index.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "core/digest.hpp"
#include "core/span_fields.hpp"
#include "core/text.hpp"
#include "input/index_archive.hpp"
#include "input/index_cache.hpp"
#include "io/remote.hpp"
#include "io/url.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {

REELFEED_FIELDS(Outline::Run, frames, ticks)
REELFEED_FIELDS(Outline, size, time_base, first_time, runs)
REELFEED_FIELDS(SetEntry, name, origin, bytes, header_bytes, header_digest, outline, record_offset,
                record_bytes)

namespace {

constexpr std::string_view kSetMagic = "reelfeed-set-index 1\n";
constexpr std::string_view kSetMagicOfAnyVersion = "reelfeed-set-index ";
/// The file ends with the table's digest and its offset, in this many digits each.
constexpr std::int64_t kTableDigestDigits = 8;
constexpr std::int64_t kTableOffsetDigits = 16;
constexpr const char* kSetDamaged = "this index is damaged; 'reelfeed pack --resume' makes it anew";

std::string read_text_at(const ByteSource& file, std::int64_t offset, std::int64_t size) {
  std::string text(size, '\0');
  file.read(offset, {reinterpret_cast<std::uint8_t*>(text.data()), text.size()});
  return text;
}

std::size_t hash_of_name(std::string_view name) { return std::hash<std::string_view>()(name); }

/// Checks what the outline and index_of() rely on. A record has several bytes for each frame, so
/// the file's size bounds the memory that an outline takes.
bool is_sound(const SetEntry& entry, std::int64_t records_end) {
  constexpr std::int64_t kLatest = INT64_MAX / 4;
  constexpr int kLongestPackedSide = 32768;
  const Outline& outline = entry.outline;
  const auto [width, height] = outline.size;
  if (entry.record_offset < 0 || entry.record_offset > records_end || entry.record_bytes < 0 ||
      entry.record_bytes > records_end - entry.record_offset || entry.header_bytes < 0 ||
      entry.header_bytes > entry.bytes || std::min(width, height) < 1 ||
      std::max(width, height) > kLongestPackedSide || outline.time_base.num < 1 ||
      outline.time_base.den < 1 || outline.first_time < -kLatest || outline.first_time > kLatest) {
    return false;
  }
  std::int64_t frames = 0;
  std::int64_t ticks = 0;
  for (const Outline::Run& run : outline.runs) {
    if (run.frames < 1 || run.frames > entry.record_bytes - frames || run.ticks < 0 ||
        run.ticks > (kLatest - ticks) / run.frames) {
      return false;
    }
    frames += run.frames;
    ticks += run.frames * run.ticks;
  }
  return frames > 0;
}

}  // namespace

bool SetEntry::describes(const ByteSource& video) const {
  return video.size() == bytes && digest(read_text_at(video, 0, header_bytes)) == header_digest;
}

SetIndex::SetIndex(const ByteSource& file) : path_(file.path()), extent_(file.extent()) {
  const std::int64_t table_end = file.size() - kTableDigestDigits - kTableOffsetDigits;
  if (table_end < std::ssize(kSetMagic)) throw InputError(path_, kSetDamaged);
  if (const std::string magic = read_text_at(file, 0, std::ssize(kSetMagic)); magic != kSetMagic) {
    throw InputError(path_, magic.starts_with(kSetMagicOfAnyVersion)
                                ? "this index is from a later release of reelfeed"
                                : kSetDamaged);
  }
  const std::string trailer = read_text_at(file, table_end, file.size() - table_end);
  table_offset_ = parse_number<std::int64_t>(trailer.substr(kTableDigestDigits)).value_or(-1);
  if (table_offset_ < 0 || table_offset_ > table_end) throw InputError(path_, kSetDamaged);
  table_ = read_text_at(file, table_offset_, table_end - table_offset_);
  if (!trailer.starts_with(digest(table_))) throw InputError(path_, kSetDamaged);

  for (std::string_view rest = table_; !rest.empty();) {
    const std::size_t place = table_.size() - rest.size();
    const SetEntry entry = take_entry(rest);
    places_.emplace_back(hash_of_name(entry.name), place);
    if (!entry.origin.empty()) places_.emplace_back(hash_of_name(entry.origin), place);
  }
  std::ranges::sort(places_);
}

SetEntry SetIndex::take_entry(std::string_view& rest) const {
  IndexArchive<true> archive;
  archive.unread = rest;
  SetEntry entry;
  try {
    archive(entry);
  } catch (const IndexArchive<true>::Malformed&) {
    throw InputError(path_, kSetDamaged);
  }
  if (!is_sound(entry, table_offset_)) throw InputError(path_, kSetDamaged);
  rest = archive.unread;
  return entry;
}

std::optional<SetEntry> SetIndex::find(std::string_view name) const {
  const std::size_t hash = hash_of_name(name);
  std::optional<SetEntry> renamed;
  for (auto place = std::ranges::lower_bound(places_, std::pair(hash, std::size_t{0}));
       place != places_.end() && place->first == hash; ++place) {
    std::string_view rest = std::string_view(table_).substr(place->second);
    SetEntry entry = take_entry(rest);
    if (entry.name == name) return entry;
    if (entry.origin == name && !renamed) renamed = std::move(entry);
  }
  return renamed;
}

std::vector<SetEntry> SetIndex::entries() const {
  std::vector<SetEntry> all;
  for (std::string_view rest = table_; !rest.empty();) all.push_back(take_entry(rest));
  return all;
}

std::shared_ptr<Fetch> SetIndex::fetch_record(const SetEntry& entry) const {
  if (!is_url(path_)) return nullptr;
  const Region record{entry.record_offset, entry.record_bytes};
  return fetch_ahead(path_, extent_, {&record, 1});
}

std::optional<Index> SetIndex::index_of(const SetEntry& entry, const ByteSource& video) const {
  if (!entry.describes(video)) return std::nullopt;
  std::optional<Index> index;
  try {
    const auto file = open_source(path_, extent_);
    index = decode_index(entry.name, read_text_at(*file, entry.record_offset, entry.record_bytes));
  } catch (const InputError&) {
    return std::nullopt;  // The set has been packed again since the table was read.
  }
  if (!index) return index;
  auto stream = std::make_shared<Stream>(*index->stream);
  stream->path = video.path();
  stream->extent = video.extent();
  index->stream = std::move(stream);
  return index;
}

std::optional<SetRecord> SetRecord::of(std::string name, std::string origin, const Index& index,
                                       const ByteSource& video) {
  const Stream& stream = *index.stream;
  if (stream.container != "mov" || stream.access != Access::direct || index.packets.empty() ||
      stream.format.orientation != Orientation() ||
      stream.pixel_aspect.num != stream.pixel_aspect.den) {
    return std::nullopt;
  }
  const std::string header = read_text_at(video, 0, index.packets.front().position);
  if (header.find("stsz") == std::string::npos) return std::nullopt;

  // The record names no place, so that the set can be moved and published.
  auto placeless = std::make_shared<Stream>(stream);
  placeless->path.clear();
  placeless->extent = {};
  Index stored = index;
  stored.stream = std::move(placeless);
  SetRecord record{{}, encode_index(name, stored)};

  SetEntry& entry = record.entry;
  if (origin != name) entry.origin = std::move(origin);
  entry.name = std::move(name);
  entry.bytes = video.size();
  entry.header_bytes = std::ssize(header);
  entry.header_digest = digest(header);
  entry.outline = Outline::of(index);
  return record;
}

SetIndexWriter::SetIndexWriter(Write write)
    : write_(std::move(write)), offset_(std::ssize(kSetMagic)) {
  write_(kSetMagic);
}

void SetIndexWriter::add(SetRecord record) {
  record.entry.record_offset = offset_;
  record.entry.record_bytes = std::ssize(record.bytes);
  write_(record.bytes);
  offset_ += record.entry.record_bytes;
  IndexArchive<false> archive;
  archive(record.entry);
  table_ += archive.written;
}

void SetIndexWriter::finish() {
  write_(table_);
  write_(fmt::format("{}{:0{}}", digest(table_), offset_, kTableOffsetDigits));
}

}  // namespace reelfeed
