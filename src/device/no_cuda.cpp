// Takes the place of the GPU's part in a build without nvcc.
#include "device/device.hpp"
#include "device/gpu_survey.hpp"

namespace reelfeed {
namespace {

constexpr const char* kReason =
    "this build has no CUDA; run scripts/build on a machine with a GPU or with nvcc";

}  // namespace

int visible_gpus() { throw DeviceError(kReason); }
Device& cuda_device(int /*ordinal*/) { throw DeviceError(kReason); }
int installed_gpus() { return 0; }
std::optional<int> current_gpu() { return std::nullopt; }

void survey_gpus(SystemInfo& system) { system.components.push_back({"CUDA", false, kReason}); }

std::function<double()> decoder_load_reader(int /*ordinal*/) {
  return [] { return -1.0; };
}

}  // namespace reelfeed
