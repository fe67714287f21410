#include "gpu/cufile.hpp"

#include "reelfeed/error.hpp"

#if __has_include(<cufile.h>)
#include <cufile.h>
#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <memory>
#include <optional>

#include "core/shared_library.hpp"

#define REELFEED_CUFILE(function) cufile().get<decltype(function)>(#function)

namespace reelfeed::gpu {
namespace {

void check_cufile(CUfileOpError status, const char* doing) {
  if (status == CU_FILE_SUCCESS) return;
  throw DeviceError(fmt::format("cuFile failed while {}: {} (see cufile.log)", doing,
                                cufileop_status_error(status)));
}

const SharedLibrary& cufile() {
  static const SharedLibrary library = [] {
    SharedLibrary loaded({"libcufile.so.0", "/usr/local/cuda/lib64/libcufile.so.0",
                          REELFEED_NVJPEG_DIR "/libcufile.so.0"},
                         "it comes with the CUDA toolkit");
    check_cufile(loaded.get<decltype(cuFileDriverOpen)>("cuFileDriverOpen")().err, "starting");
    return loaded;
  }();
  return library;
}

bool may_fall_back() {
  std::array<CUfileDrvProps_t, 4> room{};  // A later cuFile may fill a longer struct.
  check_cufile(REELFEED_CUFILE(cuFileDriverGetProperties)(room.data()).err, "describing itself");
  return (room[0].nvfs.dcontrolflags >> CU_FILE_ALLOW_COMPAT_MODE & 1) != 0;
}

struct ReadCounts {
  std::uint64_t direct = 0;
  std::uint64_t through_host = 0;
};

/// Turns on cuFile's read statistics, which exist from version 1.15 on, while this object lives.
class ReadCounter {
#ifdef CUFILE_GPU_UUID_LEN
 public:
  ReadCounter() {
    if (REELFEED_CUFILE(cuFileGetVersion)(&version_).err != CU_FILE_SUCCESS || !counts()) return;
    REELFEED_CUFILE(cuFileGetStatsLevel)(&level_);
    set_level_ = REELFEED_CUFILE(cuFileSetStatsLevel);
    set_level_(3);
    REELFEED_CUFILE(cuFileStatsStart)();
  }
  ReadCounter(const ReadCounter&) = delete;
  ReadCounter& operator=(const ReadCounter&) = delete;
  ~ReadCounter() {
    if (set_level_) set_level_(level_);
  }

  std::optional<ReadCounts> now() const {
    const auto room = std::make_unique<std::array<CUfileStatsLevel3_t, 4>>();
    if (!counts() || REELFEED_CUFILE(cuFileGetStatsL3)(room->data()).err != CU_FILE_SUCCESS) {
      return std::nullopt;
    }
    ReadCounts counts;
    for (const auto& gpu : room->front().per_gpu_stats) {
      counts.direct += gpu.n_nvfs_reads + gpu.n_p2p_reads;
      counts.through_host += gpu.n_posix_reads;
    }
    return counts;
  }

 private:
  bool counts() const { return version_ >= 1150; }

  int version_ = 0;
  int level_ = 0;
  decltype(cuFileSetStatsLevel)* set_level_ = nullptr;
#else
 public:
  std::optional<ReadCounts> now() const { return std::nullopt; }
#endif
};

}  // namespace

CuFile::CuFile(int fd) {
  CUfileDescr_t description{};
  description.type = CU_FILE_HANDLE_TYPE_OPAQUE_FD;
  description.handle.fd = fd;
  check_cufile(REELFEED_CUFILE(cuFileHandleRegister)(&handle_, &description).err, "opening a file");
}

CuFile::~CuFile() { REELFEED_CUFILE(cuFileHandleDeregister)(handle_); }

std::int64_t CuFile::read(std::int64_t offset, std::span<std::uint8_t> out) const {
  static const auto read = REELFEED_CUFILE(cuFileRead);
  errno = 0;
  const ssize_t count = read(handle_, out.data(), out.size(), offset, 0);
  if (count < -1) check_cufile(static_cast<CUfileOpError>(-count), "reading");
  return count >= 0 ? count : errno != 0 ? -errno : -EIO;
}

std::string CuFile::why_not_direct(std::int64_t offset, std::span<std::uint8_t> out) const {
  const ReadCounter counter;
  const auto before = counter.now();
  if (read(offset, out) != std::ssize(out)) return "a trial read through cuFile failed";
  const auto after = counter.now();
  if (before && after) {
    if (after->through_host > before->through_host) return "cuFile counted a read through the host";
    if (after->direct > before->direct) return "";
  }
  return may_fall_back() ? "cuFile may fall back to reads through the host, and does not say" : "";
}

}  // namespace reelfeed::gpu

#undef REELFEED_CUFILE
#else

namespace reelfeed::gpu {

CuFile::CuFile(int /*fd*/) {
  throw DeviceError("this build has no cuFile; build with a CUDA toolkit that has cufile.h");
}

CuFile::~CuFile() = default;

std::int64_t CuFile::read(std::int64_t /*offset*/, std::span<std::uint8_t> /*out*/) const {
  throw DeviceError("this build has no cuFile");
}

std::string CuFile::why_not_direct(std::int64_t /*offset*/, std::span<std::uint8_t> /*out*/) const {
  return "this build has no cuFile";
}

}  // namespace reelfeed::gpu
#endif
