#pragma once
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/span.hpp"

namespace reelfeed {

/// Whether the name ends like that of a still image.
bool is_image_name(const std::filesystem::path& file);

/// Replaces `content` with the whole file. Throws InputError, also if it is too large for an image.
/// `extent` gives the folder of a relative name.
void read_image(const std::filesystem::path& file, std::vector<std::uint8_t>& content,
                const Extent& extent = {});

bool is_jpeg(Bytes content);

/// The format of a grey or YCbCr JPEG as it is stored, with its Exif orientation. Nothing for
/// other kinds (CMYK, RGB, 12 bits, unusual subsampling) or for a damaged header.
std::optional<FrameFormat> plain_jpeg_format(Bytes content);

/// Decodes a JPEG, PNG, BMP, TIFF, WebP or PPM image, whatever its name, to a planar frame that
/// owns its pixels. Throws InputError.
Frame decode_image(const std::filesystem::path& file, Bytes content);

/// Indexes images as the frames of one video called `name`. The first that can be read gives
/// the format, and no more are opened.
Index index_images(const std::string& name, std::vector<std::string> files, Ratio rate,
                   const Extent& extent = {});

}  // namespace reelfeed
