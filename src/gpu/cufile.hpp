#pragma once
#include <cstdint>
#include <span>
#include <string>

namespace reelfeed::gpu {

/// An open file, registered with cuFile, which is loaded at run time. It reads to the current GPU.
class CuFile {
 public:
  /// `fd` must outlive the object. Throws DeviceError.
  explicit CuFile(int fd);
  CuFile(const CuFile&) = delete;
  CuFile& operator=(const CuFile&) = delete;
  ~CuFile();

  /// Returns the number of bytes read, or a negative errno. Throws DeviceError for cuFile's own
  /// errors.
  std::int64_t read(std::int64_t offset, std::span<std::uint8_t> out) const;

  /// Does a trial read. Returns an empty string if it provably used GPUDirect Storage, and
  /// otherwise the reason. Success alone proves nothing: in its compatibility mode, cuFile goes
  /// through host memory.
  std::string why_not_direct(std::int64_t offset, std::span<std::uint8_t> out) const;

 private:
  void* handle_ = nullptr;
};

}  // namespace reelfeed::gpu
