#pragma once
#include <filesystem>

namespace reelfeed::bench {

/// The PSNR in dB over all samples of two 8-bit videos; infinity if they are the same.
/// Throws InputError if they differ in format or number of frames.
double video_psnr(const std::filesystem::path& first, const std::filesystem::path& second);

}  // namespace reelfeed::bench
