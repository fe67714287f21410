#include "reelfeed/error.hpp"
#include "tensor/block.hpp"

namespace reelfeed {
namespace {

[[noreturn]] void refuse_gpu() { throw DeviceError("this build has no CUDA"); }

}  // namespace

void mark_retired_blocks() noexcept {}
std::unique_ptr<Block> allocate_on_gpu(int /*device*/, std::size_t /*bytes*/) { refuse_gpu(); }
std::size_t free_bytes_on_gpu(int /*device*/) { refuse_gpu(); }
void wait_for_gpu(int /*device*/) { refuse_gpu(); }
void zero_on_gpu(int /*device*/, std::uint8_t* /*data*/, std::size_t /*bytes*/) { refuse_gpu(); }
void copy_within_gpu(int /*device*/, const std::uint8_t* /*from*/, std::uint8_t* /*to*/,
                     std::size_t /*bytes*/) {
  refuse_gpu();
}
void copy_from_gpu(int /*device*/, const std::uint8_t* /*from*/, std::uint8_t* /*to*/,
                   std::size_t /*bytes*/) {
  refuse_gpu();
}

}  // namespace reelfeed
