#pragma once
#include <cuda_runtime_api.h>

#include <string>

#include "reelfeed/error.hpp"

namespace reelfeed::gpu {

inline void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Clears the error, or the next kernel launch would seem to fail.
  throw DeviceError(std::string("CUDA failed while ") + doing + ": " + cudaGetErrorString(status));
}

}  // namespace reelfeed::gpu
