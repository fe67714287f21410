#include "media/picture_hash.hpp"

extern "C" {
#include <libavutil/crc.h>
#include <libavutil/md5.h>
}

#include <algorithm>
#include <array>
#include <memory>

#include "media/big_endian.hpp"
#include "media/bitstream.hpp"
#include "media/nal_reader.hpp"

namespace reelfeed {
namespace {

struct HashedPlane {
  const std::uint8_t* data;
  std::ptrdiff_t pitch_bytes;
  std::size_t row_bytes;
  int height;
  int sample_bytes;

  const std::uint8_t* row(int y) const { return data + y * pitch_bytes; }
};

bool matches_md5(const HashedPlane& plane, Bytes hash) {
  const std::unique_ptr<AVMD5, void (*)(void*)> md5(av_md5_alloc(), av_free);
  if (!md5) throw std::bad_alloc();
  av_md5_init(md5.get());
  for (int y = 0; y < plane.height; ++y) av_md5_update(md5.get(), plane.row(y), plane.row_bytes);
  std::array<std::uint8_t, 16> digest{};
  av_md5_final(md5.get(), digest.data());
  return std::ranges::equal(digest, hash);
}

bool matches_crc(const HashedPlane& plane, Bytes hash) {
  // To start from 0x1D0F is to start from 0xFFFF and append two zeros. FFmpeg swaps the bytes.
  std::uint32_t crc = 0x0F1D;
  const AVCRC* table = av_crc_get_table(AV_CRC_16_CCITT);
  for (int y = 0; y < plane.height; ++y) crc = av_crc(table, crc, plane.row(y), plane.row_bytes);
  return crc == (hash[0] | std::uint32_t{hash[1]} << 8);
}

bool matches_checksum(const HashedPlane& plane, Bytes hash) {
  std::uint32_t sum = 0;
  for (int y = 0; y < plane.height; ++y) {
    for (std::size_t i = 0; i < plane.row_bytes; ++i) {
      const std::size_t x = i >> (plane.sample_bytes - 1);
      sum += (plane.row(y)[i] ^ x ^ x >> 8 ^ y ^ y >> 8) & 255;
    }
  }
  return sum == big_endian(hash);
}

}  // namespace

std::vector<std::uint8_t> find_picture_hash(Bytes packet, int length_bytes) {
  constexpr int kSuffixSeiOfBaseLayer = 40 << 6;
  constexpr int kHashMessage = 132;
  constexpr std::size_t kLongestHash = 1 + 3 * 16;
  while (!packet.empty()) {
    NalReader in(take_unit(packet, length_bytes));
    if (in.bits(13) != kSuffixSeiOfBaseLayer) continue;
    in.skip(3);
    const auto take_number = [&] {
      std::size_t sum = 0;
      for (std::int64_t byte = 255; byte == 255;) sum += byte = in.bits(8);
      return sum;
    };
    while (in.good()) {
      const std::size_t type = take_number();
      const std::size_t size = take_number();
      if (type != kHashMessage || size > kLongestHash) {
        in.skip(8 * size);
        continue;
      }
      std::vector<std::uint8_t> hash(size);
      for (std::uint8_t& byte : hash) byte = static_cast<std::uint8_t>(in.bits(8));
      if (in.good()) return hash;
    }
  }
  return {};
}

bool matches_picture_hash(const AVFrame& picture, Bytes hash) {
  constexpr std::array<std::size_t, 3> kLengths{16, 2, 4};
  constexpr std::array kMatchers{matches_md5, matches_crc, matches_checksum};
  if (hash.empty() || hash[0] >= kLengths.size()) return true;
  const AVPixFmtDescriptor& format =
      *av_pix_fmt_desc_get(static_cast<AVPixelFormat>(picture.format));
  const std::size_t length = kLengths[hash[0]];
  const int planes = format.nb_components < 3 ? 1 : 3;
  if (hash.size() != 1 + planes * length) return true;
  const int sample_bytes = format.comp[0].depth > 8 ? 2 : 1;
  // In x265, the CRCs of the chroma planes cover only their last row of blocks.
  for (int i = 0; i < (hash[0] == 1 ? 1 : planes); ++i) {
    const std::size_t width = picture.width >> (i > 0 ? format.log2_chroma_w : 0);
    const HashedPlane plane{picture.data[i], picture.linesize[i], width * sample_bytes,
                            picture.height >> (i > 0 ? format.log2_chroma_h : 0), sample_bytes};
    if (!kMatchers[hash[0]](plane, hash.subspan(1 + i * length, length))) return false;
  }
  return true;
}

}  // namespace reelfeed
