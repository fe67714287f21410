// Choosing how a source is encoded: its pixel format, colour, fields and HDR metadata.
#pragma once
#include <string>

#include "run/output_plan.hpp"

namespace reelfeed {

/// Throws UsageError or DeviceError if the encoder refuses the options for any source.
void try_encoder(const Settings& settings);

/// For a plan whose size is final. Throws UsageError if the encoder has no format for it.
VideoSettings video_settings_for(const Settings& settings, const SourcePlan& plan, Ratio rate);

/// Why not every player will take the video called `name`, or an empty string.
std::string format_note(const VideoSettings& video, const std::string& name);

/// That OpenH264 stands in for x264 without having been named, or an empty string.
std::string encoder_warning(const Settings& settings);

/// That, or what a lossless or intermediate codec loses of the source's format, or an empty string.
std::string format_warning(const Settings& settings, const SourcePlan& plan,
                           const std::string& name);

}  // namespace reelfeed
