#include <fmt/core.h>

#include "cli/commands.hpp"
#include "reelfeed/system.hpp"

namespace reelfeed::cli {

int doctor_command() {
  const auto gibibytes = [](std::size_t bytes) { return static_cast<double>(bytes) / (1 << 30); };
  const SystemInfo system = describe_system();
  fmt::print("reelfeed {}\n\nCPU: {} cores, {}, {:.1f} GiB\n", version(), system.cores, system.simd,
             gibibytes(system.memory_bytes));
  if (system.gpus.empty()) fmt::print("GPU: none that can be used, so all work runs on the CPU\n");
  int ordinal = 0;
  for (const GpuInfo& gpu : system.gpus) {
    fmt::print("cuda:{}: {}, compute capability {}, {:.1f} GiB, {} decode engines\n", ordinal++,
               gpu.name, gpu.compute_capability, gibibytes(gpu.memory_bytes), gpu.decode_engines);
    for (const CodecSupport& codec : gpu.codecs) {
      fmt::print("  {:<5}{} {:>2}-bit, {}x{} to {}x{}\n", codec.codec, codec.chroma,
                 codec.bit_depth, codec.min_width, codec.min_height, codec.max_width,
                 codec.max_height);
    }
    fmt::print("  All other video is decoded on the CPU.\n");
  }
  fmt::print("\n");
  for (const ComponentStatus& part : system.components) {
    fmt::print("{:<9}{:<16}{}\n", part.found ? "ok" : "missing", part.name, part.detail);
  }
  return kDone;
}

}  // namespace reelfeed::cli
