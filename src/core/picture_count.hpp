#pragma once
#include <cstdint>

namespace reelfeed {

/// How many pictures this thread has given to a video decoder, wanted or not. A client reads it
/// before and after its own work.
inline thread_local std::int64_t pictures_decoded_by_thread = 0;

}  // namespace reelfeed
