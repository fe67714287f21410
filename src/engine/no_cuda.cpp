// Takes the place of the GPU's part in a build without nvcc.
#include "engine/backend.hpp"
#include "engine/gpu_survey.hpp"

namespace reelfeed {
namespace {

constexpr const char* kReason =
    "this build has no CUDA; run scripts/build on a machine with a GPU or with nvcc";

}  // namespace

std::unique_ptr<Backend> open_cuda_backend(const Hardware& /*hardware*/,
                                           const Allotment& /*allotment*/, bool /*writes_jpeg*/) {
  throw DeviceError(kReason);
}

std::optional<int> current_gpu() { return std::nullopt; }

void survey_gpus(SystemInfo& system) { system.components.push_back({"CUDA", false, kReason}); }

std::function<double()> decoder_load_reader(int /*ordinal*/) {
  return [] { return -1.0; };
}

}  // namespace reelfeed
