#include "input/index_cache.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/digest.hpp"
#include "core/span_fields.hpp"
#include "input/index_archive.hpp"
#include "io/byte_source.hpp"
#include "io/staged_file.hpp"

namespace reelfeed {
namespace {

constexpr std::string_view kIndexMagic = "reelfeed-index 5\n";
constexpr std::size_t kDigestLength = 8;
constexpr int kLongestStoredSide = 32768;  ///< The most that the operations take.

/// Checks the invariants that the planner and the decoders rely on.
bool is_coherent(const Index& index) {
  if (!index.stream || index.frames() < 1 || index.starts.empty() || !index.images.empty())
    return false;
  const Stream& stream = *index.stream;
  const Size size = stream.format.size;
  const auto packets = std::max<std::int64_t>(std::ssize(index.packets), 1);
  const FrameFormat& format = stream.format;
  const auto within = [](int most, std::initializer_list<int> values) {
    return std::min(values) >= 0 && std::max(values) <= most;
  };
  return within(kLongestStoredSide, {stream.corner.width, stream.corner.height, stream.crop.left,
                                     stream.crop.top, stream.crop.right, stream.crop.bottom}) &&
         within(2, {format.chroma_shift_x, format.chroma_shift_y,
                    static_cast<int>(stream.field_order)}) &&
         format.depth >= 8 && format.depth <= 16 && stream.time_base.num > 0 &&
         stream.time_base.den > 0 && stream.time_resolution > 0 && stream.pixel_aspect.num > 0 &&
         stream.pixel_aspect.den > 0 && std::min(size.width, size.height) > 0 &&
         std::max(size.width, size.height) <= kLongestStoredSide &&
         stream.access >= Access::direct && stream.access <= Access::sequential &&
         (stream.counted || !index.packets.empty()) && index.starts[0].frame == 0 &&
         std::ranges::is_sorted(index.times) && index.times.front() > INT64_MIN / 2 &&
         index.times.back() < INT64_MAX / 2 &&
         std::ranges::is_sorted(index.starts, {}, &RandomAccessPoint::frame) &&
         std::ranges::all_of(
             index.starts,
             [&](RandomAccessPoint s) { return s.packet >= 0 && s.packet < packets; }) &&
         std::ranges::all_of(index.packets,
                             [&](Packet p) { return p.size >= 0 && p.frame < index.frames(); });
}

}  // namespace

CacheEntry::CacheEntry(const std::filesystem::path& folder, const std::string& name,
                       const char* extension) {
  const std::string hash = digest(name) + digest(std::string(name.rbegin(), name.rend()));
  file_ = folder / hash.substr(0, 2) / (hash.substr(2) + extension);
}

std::string CacheEntry::load() const {
  try {
    const auto source = open_source(file_);
    std::string bytes(source->size(), '\0');
    source->read(0, {reinterpret_cast<std::uint8_t*>(bytes.data()), bytes.size()});
    return bytes;
  } catch (const InputError&) {
    return {};
  }
}

void CacheEntry::store(std::string_view bytes) const {
  try {
    write_text_file(file_, bytes);
  } catch (const OutputError&) {  // NOLINT(bugprone-empty-catch): the folder is only read.
  }
}

std::string encode_index(const std::string& key, const Index& index) {
  IndexArchive<false> archive;
  archive(const_cast<std::string&>(key), const_cast<Index&>(index));
  return std::string(kIndexMagic) + digest(archive.written) + archive.written;
}

std::optional<Index> decode_index(const std::string& key, std::string_view bytes) {
  if (!bytes.starts_with(kIndexMagic) || bytes.size() < kIndexMagic.size() + kDigestLength)
    return {};
  IndexArchive<true> archive;
  archive.unread = bytes.substr(kIndexMagic.size() + kDigestLength);
  if (digest(archive.unread) != bytes.substr(kIndexMagic.size(), kDigestLength)) return {};
  std::string found;
  Index index;
  try {
    archive(found, index);
  } catch (const IndexArchive<true>::Malformed&) {
    return {};
  }
  if (found != key || !archive.unread.empty() || !is_coherent(index)) return {};
  return index;
}

Index cached_index(const std::filesystem::path& folder, const VideoInput& input,
                   CancelToken& cancel) {
  // Held open, so that the key and the index are of one file, whatever becomes of its name.
  const auto video = open_source(input.path, input.extent);
  const Extent& extent = video->extent();
  const std::string name = fmt::format("{} {}", video->identity(), input.stream);
  const std::string key =
      fmt::format("{} {} {}", name, extent.version.size, extent.version.modified_ns);
  const CacheEntry entry(folder, name, ".index");
  if (auto index = decode_index(key, entry.load());
      index && index->stream->extent.version.matches(extent.version)) {
    auto stream = std::make_shared<Stream>(*index->stream);
    stream->path = input.path;
    stream->extent = extent;
    index->stream = std::move(stream);
    return std::move(*index);
  }
  Index index = index_video({input.path, extent, input.stream}, cancel);
  if (current_version(input.path, extent).matches(extent.version))
    entry.store(encode_index(key, index));
  return index;
}

}  // namespace reelfeed
