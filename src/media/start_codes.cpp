#include "media/start_codes.hpp"

#include <utility>

#include "media/big_endian.hpp"

namespace reelfeed {

bool has_stray_zeros(Bytes start, bool program_stream) {
  constexpr int kShortestRun = 16;
  constexpr int kPackHeader = 0xBA;  // ISO/IEC 13818-1, 2.5.3. The ids above it have a length.
  bool in_packs = false;
  int zeros = 0;
  for (std::size_t at = 0; at + 3 < start.size(); ++at) {
    // A program stream may have been cut inside a packet of silent audio.
    const bool is_video = !program_stream || in_packs || std::cmp_equal(zeros, at);
    // Zeros before a start code are stuffing, unless a raw stream has nothing else before them.
    const int first_stray = !program_stream && std::cmp_equal(zeros, at) ? 1 : 2;
    if (zeros >= kShortestRun && start[at] >= first_stray && is_video) return true;
    if (program_stream && zeros >= 2 && start[at] == 1 && start[at + 1] >= kPackHeader) {
      in_packs = true;
      const bool skipped = start[at + 1] > kPackHeader && start[at + 1] >> 4 != 0xE;
      at += skipped ? 3 + big_endian(start.subspan(at + 2, 2)) : 1;
      zeros = 0;
    } else {
      zeros = start[at] == 0 ? zeros + 1 : 0;
    }
  }
  return false;
}

}  // namespace reelfeed
