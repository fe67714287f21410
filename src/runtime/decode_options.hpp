#pragma once
#include <optional>
#include <string>

#include "core/span.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {

enum class DeviceChoice { automatic, cpu, cuda };
enum class DecoderChoice { automatic, nvdec, cpu, hybrid };

/// The options that a run, a Loader and a Video have in common, checked and parsed.
struct DecodeOptions {
  DecodeOptions() = default;
  /// `given` is RunOptions or FrameOptions, which have these options under the same names. Messages
  /// spell them as flags of the command if `as_flags` is set. Throws UsageError.
  template <typename Given>
  DecodeOptions(const Given& given, bool as_flags)
      : threads(given.threads), strict(given.strict), are_flags(as_flags) {
    if (threads < 0 || threads > 1024)
      throw UsageError(name("threads") + " must be from 1 to 1024");
    parse_device(given.device, given.decoder);
    parse_colour(given.input_colorspace, given.hdr);
  }

  /// How the user spells an option.
  std::string name(std::string option) const;
  /// The format with `input_colorspace` applied.
  FrameFormat retagged(FrameFormat format) const;
  /// Selects the GPU that this thread has been using, unless another device was named.
  void prefer_current_gpu();

  DeviceChoice device = DeviceChoice::automatic;
  std::optional<int> gpu;
  DecoderChoice decoder = DecoderChoice::automatic;
  int threads = 0;  ///< 0 leaves the number to reelfeed.
  bool strict = false;
  Matrix matrix = Matrix::unspecified;
  bool keeps_hdr = false;
  bool are_flags = false;

 private:
  void parse_device(const std::string& device_name, const std::string& decoder_name);
  void parse_colour(const std::string& matrix_name, const std::string& hdr);
};

}  // namespace reelfeed
