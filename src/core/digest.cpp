#include "core/digest.hpp"

#include <fmt/core.h>

#include <cstdint>
#include <new>
extern "C" {
#include <libavutil/crc.h>
#include <libavutil/hash.h>
#include <libavutil/intreadwrite.h>
}

namespace reelfeed {
namespace {

std::string hash_of(const char* algorithm, std::string_view text) {
  AVHashContext* hash = nullptr;
  if (av_hash_alloc(&hash, algorithm) < 0) throw std::bad_alloc();
  av_hash_init(hash);
  av_hash_update(hash, reinterpret_cast<const std::uint8_t*>(text.data()), text.size());
  std::array<std::uint8_t, AV_HASH_MAX_SIZE> bytes{};
  av_hash_final(hash, bytes.data());
  const int size = av_hash_get_size(hash);
  av_hash_freep(&hash);
  return {bytes.begin(), bytes.begin() + size};
}

std::array<std::uint64_t, 2> first_128_bits(const std::string& bytes) {
  return {AV_RB64(bytes.data()), AV_RB64(&bytes[8])};
}

}  // namespace

void Digest::add(std::string_view text) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.data());
  crc_ = av_crc(av_crc_get_table(AV_CRC_32_IEEE_LE), crc_, bytes, text.size());
}

std::string Digest::hex() const { return fmt::format("{:08x}", ~crc_); }

std::string digest(std::string_view text) {
  Digest sum;
  sum.add(text);
  return sum.hex();
}

std::string long_digest(std::string_view text) {
  const auto [high, low] = first_128_bits(hash_of("murmur3", text));
  return fmt::format("{:016x}{:016x}", high, low);
}

std::string sha256(std::string_view text) { return hash_of("SHA256", text); }

std::array<std::uint64_t, 2> strong_hash(std::string_view text) {
  return first_128_bits(sha256(text));
}

}  // namespace reelfeed
