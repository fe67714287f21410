#include "runtime/decode_options.hpp"

#include <algorithm>

#include "core/choice.hpp"
#include "core/text.hpp"
#include "device/device.hpp"

namespace reelfeed {

std::string DecodeOptions::name(std::string option) const {
  if (!are_flags) return option;
  std::ranges::replace(option, '_', '-');
  return "--" + option;
}

FrameFormat DecodeOptions::retagged(FrameFormat format) const {
  if (matrix != Matrix::unspecified) format.colour.matrix = matrix;
  return format;
}

void DecodeOptions::prefer_current_gpu() {
  if (!gpu && device != DeviceChoice::cpu) gpu = current_gpu();
}

void DecodeOptions::parse_device(const std::string& device_name, const std::string& decoder_name) {
  using enum DecoderChoice;
  decoder = choose<DecoderChoice>(
      name("decoder"), decoder_name,
      {{"auto", automatic}, {"nvdec", nvdec}, {"cpu", cpu}, {"hybrid", hybrid}});
  if (device_name.starts_with("cuda:")) gpu = parse_number<int>(device_name.substr(5));
  device = gpu >= 0 ? DeviceChoice::cuda
                    : choose<DeviceChoice>(name("device"), device_name,
                                           {{"auto", DeviceChoice::automatic},
                                            {"cpu", DeviceChoice::cpu},
                                            {"cuda", DeviceChoice::cuda}});
  if (decoder != nvdec && decoder != hybrid) return;
  if (device == DeviceChoice::cpu) {
    throw UsageError(
        fmt::format("{} {} needs {} cuda", name("decoder"), decoder_name, name("device")));
  }
  device = DeviceChoice::cuda;
}

void DecodeOptions::parse_colour(const std::string& matrix_name, const std::string& hdr) {
  keeps_hdr = choose<bool>(name("hdr"), hdr, {{"tonemap", false}, {"keep", true}});
  if (matrix_name.empty()) return;
  matrix = choose<Matrix>(
      name("input_colorspace"), matrix_name,
      {{"bt601", Matrix::bt601}, {"bt709", Matrix::bt709}, {"bt2020", Matrix::bt2020}});
}

}  // namespace reelfeed
