#pragma once
#include <cstddef>
#include <string>
#include <vector>

namespace reelfeed {

std::string version();

/// One kind of video that a GPU's decode engines take.
struct CodecSupport {
  std::string codec;
  std::string chroma;
  int bit_depth = 8;
  int min_width = 0;
  int min_height = 0;
  int max_width = 0;
  int max_height = 0;
};

struct GpuInfo {
  std::string name;
  std::string compute_capability;
  std::size_t memory_bytes = 0;
  int decode_engines = 0;
  std::vector<CodecSupport> codecs;
};

struct ComponentStatus {
  std::string name;
  bool found = false;
  std::string detail;  ///< Its version, or why it is missing and what to do.
};

struct SystemInfo {
  int cores = 0;
  std::size_t memory_bytes = 0;
  std::string simd;  ///< The instruction set that the CPU kernels use here.
  std::vector<GpuInfo> gpus;
  std::vector<ComponentStatus> components;
};

/// What this machine offers reelfeed, and what it lacks. Starts each GPU, so it takes a moment.
SystemInfo describe_system();

/// Frees what reelfeed keeps for later use: idle decoder sessions, idle threads and their buffers,
/// and the memory of tensors that were dropped. Whatever is in use stays.
void empty_cache();

/// Says whether this thread is capturing a CUDA graph. It is needed only if the main thread calls
/// reelfeed between the start and the end of its own capture, and the driver gives no way to ask.
void set_capturing(bool capturing);

}  // namespace reelfeed
