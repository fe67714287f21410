#include "remote/hash.hpp"

#include <memory>
#include <new>
extern "C" {
#include <libavutil/mem.h>
#include <libavutil/sha.h>
}

namespace reelfeed {

std::array<std::uint64_t, 2> strong_hash(std::string_view text) {
  const std::unique_ptr<AVSHA, decltype(&av_free)> sha(av_sha_alloc(), av_free);
  if (!sha) throw std::bad_alloc();
  std::array<std::uint8_t, 32> bytes{};
  av_sha_init(sha.get(), 256);
  av_sha_update(sha.get(), reinterpret_cast<const std::uint8_t*>(text.data()), text.size());
  av_sha_final(sha.get(), bytes.data());
  std::array<std::uint64_t, 2> hash{};
  for (std::size_t i = 0; i < 16; ++i) hash[i / 8] = hash[i / 8] << 8 | bytes[i];
  return hash;
}

}  // namespace reelfeed
