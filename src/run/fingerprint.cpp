#include "run/fingerprint.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <fstream>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>
extern "C" {
#include <libavutil/intreadwrite.h>
#include <libavutil/mem.h>
#include <libavutil/murmur3.h>
}

#include "io/descriptor.hpp"
#include "io/folder.hpp"
#include "media/image_file.hpp"
#include "media/video_index.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

/// MurmurHash3 is several times as fast as libavutil's CRC, and every image goes through it.
class Murmur {
 public:
  Murmur() {
    if (!state_) throw std::bad_alloc();
    av_murmur3_init_seeded(state_.get(), 0);
  }

  Murmur& add(const void* data, std::size_t size) {
    av_murmur3_update(state_.get(), static_cast<const std::uint8_t*>(data), size);
    return *this;
  }

  std::uint32_t value() {
    std::array<std::uint8_t, 16> all{};
    av_murmur3_final(state_.get(), all.data());
    return AV_RL32(all.data());
  }

 private:
  std::unique_ptr<AVMurMur3, decltype(&av_free)> state_{av_murmur3_alloc(), &av_free};
};

/// No program can set a file's ctime back, as it can its mtime.
std::optional<std::uint32_t> status_hash(const std::filesystem::path& file) {
  struct stat s {};
  if (stat(file.c_str(), &s) != 0 || !S_ISREG(s.st_mode)) return std::nullopt;
  const std::array<std::int64_t, 5> fields{s.st_size, s.st_mtim.tv_sec, s.st_mtim.tv_nsec,
                                           s.st_ctim.tv_sec, s.st_ctim.tv_nsec};
  return Murmur().add(fields.data(), sizeof fields).value();
}

std::optional<std::uint32_t> content_hash(const std::filesystem::path& file) {
  constexpr std::size_t kBlock = 1 << 18;
  const Descriptor fd(open(file.c_str(), O_RDONLY | O_CLOEXEC));
  const auto block = std::make_unique_for_overwrite<char[]>(kBlock);
  Murmur hash;
  for (ssize_t count = 0; (count = read(fd.get(), block.get(), kBlock)) != 0;) {
    if (count < 0 && errno != EINTR) return std::nullopt;
    if (count > 0) hash.add(block.get(), count);
  }
  return hash.value();
}

/// Whether a Matroska file is shorter than its Segment says. It can still be indexed if it lacks
/// only its Cues. FFmpeg writes the Segment's size in eight bytes, of which the first is a marker.
bool is_cut_matroska(const std::filesystem::path& file) {
  std::string start(128, '\0');
  std::ifstream(file).read(start.data(), std::ssize(start));
  const std::size_t segment = start.find("\x18\x53\x80\x67\x01");
  if (!start.starts_with("\x1A\x45\xDF\xA3") || segment > start.size() - 12) return false;
  std::int64_t size = 0;
  for (const unsigned char byte : start.substr(segment + 5, 7)) size = size * 256 + byte;
  const bool known = size != (std::int64_t{1} << 56) - 1;
  return known && FileStamp::of(file).size < static_cast<std::int64_t>(segment) + 12 + size;
}

}  // namespace

Fingerprint Fingerprint::of(const std::filesystem::path& file,
                            std::span<const std::uint8_t> bytes) {
  return {std::ssize(bytes), status_hash(file).value_or(0),
          Murmur().add(bytes.data(), bytes.size()).value()};
}

Fingerprint Fingerprint::of(const std::filesystem::path& file) {
  return {FileStamp::of(file).size, status_hash(file).value_or(0), content_hash(file).value_or(0)};
}

bool Fingerprint::matches(const std::filesystem::path& file, bool distrust_status) const {
  const auto now = status_hash(file);
  return now && ((*now == status && !distrust_status) || content_hash(file) == content);
}

bool begins_like_image(const std::filesystem::path& file) {
  std::string start(4, '\0');
  std::error_code missing;
  if (std::filesystem::is_regular_file(file, missing)) std::ifstream(file).read(start.data(), 4);
  return start.starts_with("\xFF\xD8\xFF") || start == "\x89PNG";
}

bool is_complete(const std::filesystem::path& file) try {
  if (!is_image_name(file)) {
    CancelToken cancel;
    index_video({file}, cancel);
    return !is_cut_matroska(file);
  }
  std::vector<std::uint8_t> content;
  read_image(file, content);
  const std::string_view text(reinterpret_cast<const char*>(content.data()), content.size());
  // Decoding alone is no proof: decoders accept a missing end marker, and zeros are valid JPEG
  // data.
  const bool intact = is_jpeg(content) ? text.ends_with("\xFF\xD9") &&
                                             text.find(std::string(512, '\0')) == std::string::npos
                                       : text.ends_with("IEND\xAE\x42\x60\x82");
  if (intact) decode_image(file, content);
  return intact;
} catch (const InputError&) {
  return false;
}

}  // namespace reelfeed
