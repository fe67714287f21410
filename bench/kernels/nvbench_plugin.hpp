// NVBench needs the driver's libraries to load at all, so it lives in a plug-in with this
// interface.
#pragma once
#include <cstdint>

struct CUstream_st;

// NOLINTBEGIN(modernize-avoid-c-arrays)
struct ReelfeedGpuTrial {
  int device;
  CUstream_st* stream;
  double seconds;
  void* user;
  /// Queues the work once. Returns 0 if it could not.
  int (*launch)(void* user);
  /// Is told each cold GPU time. Returns whether that is enough.
  int (*is_enough)(void* user, double gpu_seconds);
  /// Is given all cold samples at the end.
  void (*take)(void* user, double cpu_seconds, double gpu_seconds);

  double batch_seconds;
  double peak_bytes_per_second;
  double clock_share;      ///< The mean clock over the card's default.
  std::int64_t throttled;  ///< Samples that were thrown away for a low clock.
  char failure[512];       ///< Empty if all went well.
};
// NOLINTEND(modernize-avoid-c-arrays)

extern "C" void reelfeed_run_gpu_trial(ReelfeedGpuTrial* trial);
