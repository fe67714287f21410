#include "media/image_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "core/text.hpp"
#include "core/trace.hpp"
#include "io/byte_source.hpp"
#include "media/big_endian.hpp"
#include "media/exif.hpp"
#include "media/picture.hpp"
#include "media/software_codec.hpp"
#include "media/turbojpeg.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

/// FFmpeg's name for the codec of an image, or nothing.
std::string_view sniff_codec(Bytes content) {
  const std::string_view text(reinterpret_cast<const char*>(content.data()), content.size());
  if (is_jpeg(content)) return "mjpeg";
  if (text.starts_with("\x89PNG")) return "png";
  if (text.starts_with("BM")) return "bmp";
  if (text.starts_with("II*") || text.starts_with(std::string_view("MM\0*", 4))) return "tiff";
  if (text.starts_with("RIFF") && text.size() > 12 && text.substr(8, 4) == "WEBP") return "webp";
  if (text.starts_with("P6") || text.starts_with("P5")) return "ppm";
  return {};
}

Frame decode_plain_jpeg(const std::filesystem::path& file, Bytes content,
                        const FrameFormat& format) {
  const Layout layout = Layout::planar(format);
  const auto block = std::make_shared_for_overwrite<std::uint8_t[]>(layout.bytes);
  Frame frame = layout.view(format, block.get(), false);
  frame.owner = block;
  std::array<std::uint8_t*, 3> planes{};
  std::array<int, 3> pitches{};
  for (int i = 0; i < format.planes(); ++i) {
    planes[i] = frame.planes[i].data;
    pitches[i] = static_cast<int>(frame.planes[i].pitch_bytes);
  }
  const TurboJpeg decoder = own_turbojpeg(tjInitDecompress());
  if (tjDecompressToYUVPlanes(decoder.get(), content.data(), content.size(), planes.data(), 0,
                              pitches.data(), 0, TJFLAG_ACCURATEDCT) != 0) {
    // Of the warnings, only these two leave every pixel as it was meant.
    const std::string_view cause = tjGetErrorStr2(decoder.get());
    const bool harmless = tjGetErrorCode(decoder.get()) == TJERR_WARNING &&
                          (cause.starts_with("Invalid SOS parameters for sequential") ||
                           cause.starts_with("Warning: unknown JFIF revision"));
    if (!harmless) throw InputError(file, fmt::format("the image is damaged ({})", cause));
  }
  return frame;
}

/// The size in the header of a JPEG or a PNG, or else none. FFmpeg takes a huge one for damage.
Size stated_size(Bytes content, std::string_view codec) {
  Size size;
  if (codec == "mjpeg") {
    int ignored = 0;
    const TurboJpeg decoder = own_turbojpeg(tjInitDecompress());
    tjDecompressHeader3(decoder.get(), content.data(), content.size(), &size.width, &size.height,
                        &ignored, &ignored);
  } else if (codec == "png" && content.size() >= 24) {
    size = {static_cast<int>(big_endian(content.subspan(16, 4))),
            static_cast<int>(big_endian(content.subspan(20, 4)))};
  }
  return size;
}

/// By the flag in its VP8X chunk.
bool is_animated_webp(Bytes content) {
  return sniff_codec(content) == "webp" && content.size() > 20 &&
         std::ranges::equal(content.subspan(12, 4), std::string_view("VP8X")) && content[20] & 2;
}

Frame decode_with_ffmpeg(const std::filesystem::path& file, Bytes content) {
  Stream stream;
  stream.path = file;
  stream.access = Access::images;
  stream.codec = sniff_codec(content);
  if (stream.codec.empty()) throw InputError(file, "not a JPEG, PNG, BMP, TIFF, WebP or PPM image");
  stream.format.orientation = exif_orientation(content);

  const auto packet = av::own(av_packet_alloc());
  if (std::ssize(content) > kMostImageBytes)
    throw InputError(file, "it is over the limit of 1 GiB an image");
  if (av_new_packet(packet.get(), static_cast<int>(content.size())) < 0) throw std::bad_alloc();
  std::ranges::copy(content, packet->data);
  av::Handle<AVFrame> picture;
  const auto keep = [&](av::Handle<AVFrame> decoded) { picture = std::move(decoded); };
  SoftwareCodec codec(stream, {.strict = true, .most_pixels = kMostImagePixels});
  int code = codec.decode(packet.get(), keep);
  if (code == 0) code = codec.decode(nullptr, keep);
  if (code < 0 || !picture || codec.is_damaged(*picture)) {
    if (is_animated_webp(content))
      throw InputError(file, "an animated WebP cannot be read; convert it to a video or a GIF");
    const Size size = stated_size(content, stream.codec);
    check_frame_size(file, size, kMostImagePixels);
    throw InputError(
        file, size.area() > 0 ? "the image is damaged" : "the image is damaged, or too large");
  }
  return to_frame(std::move(picture), stream,
                  stream.codec != "tiff" || tiff_alpha_is_straight(content));
}

/// A bad image is reported when its turn comes, and does not take the others with it.
void describe_by_first_image(Stream& stream, std::span<const std::string> files) {
  std::exception_ptr first_failure;
  for (const std::string& file : files) {
    try {
      std::vector<std::uint8_t> content;
      read_image(file, content, stream.extent);
      stream.codec = is_jpeg(content) ? "jpeg" : sniff_codec(content);
      const auto plain = plain_jpeg_format(content);
      stream.format = plain ? *plain : decode_image(file, content).format;
      return;
    } catch (const InputError&) {
      if (!first_failure) first_failure = std::current_exception();
    }
  }
  std::rethrow_exception(first_failure);
}

}  // namespace

bool is_image_name(const std::filesystem::path& file) {
  constexpr std::array kExtensions{".jpg", ".jpeg", ".jfif", ".png", ".bmp",
                                   ".tif", ".tiff", ".webp", ".ppm", ".pgm"};
  return std::ranges::count(kExtensions, extension_of(file)) > 0;
}

void read_image(const std::filesystem::path& file, std::vector<std::uint8_t>& content,
                const Extent& extent) {
  const auto input = open_source(file, extent, OnChange::ignore);
  if (input->size() > kMostImageBytes)
    throw InputError(file, "it is over the limit of 1 GiB an image");
  input->read_all(content);
}

bool is_jpeg(Bytes content) {
  return content.size() > 2 && content[0] == 0xFF && content[1] == 0xD8;
}

std::optional<FrameFormat> plain_jpeg_format(Bytes content) {
  if (!is_jpeg(content)) return std::nullopt;
  FrameFormat format{.colour = kJfifColour, .orientation = exif_orientation(content)};
  int sampling = -1;
  int space = -1;
  const TurboJpeg decoder = own_turbojpeg(tjInitDecompress());
  tjDecompressHeader3(decoder.get(), content.data(), content.size(), &format.size.width,
                      &format.size.height, &sampling, &space);
  if (sampling < 0 || sampling > TJSAMP_411 || (space != TJCS_YCbCr && space != TJCS_GRAY) ||
      format.size.area() <= 0 || format.size.area() > kMostImagePixels) {
    return std::nullopt;
  }
  if (sampling == TJSAMP_GRAY) format.model = Model::gray;
  format.chroma_shift_x = tjMCUWidth[sampling] / 16;  // Blocks of 8, 16 or 32.
  format.chroma_shift_y = tjMCUHeight[sampling] / 16;
  return format;
}

Frame decode_image(const std::filesystem::path& file, Bytes content) {
  const auto format = plain_jpeg_format(content);
  return format ? decode_plain_jpeg(file, content, *format) : decode_with_ffmpeg(file, content);
}

Index index_images(const std::string& name, std::vector<std::string> files, Ratio rate,
                   const Extent& extent) {
  const StageScope scope(Stage::index);
  check_frame_count(name, std::ssize(files));
  auto stream = std::make_shared<Stream>();
  stream->path = name;
  stream->extent = extent;
  stream->container = "images";
  stream->access = Access::images;
  describe_by_first_image(*stream, files);
  stream->time_base = {rate.den, rate.num};

  Index index{stream, {}, {}, std::vector<std::int64_t>(files.size() + 1), std::move(files)};
  std::iota(index.times.begin(), index.times.end(), 0);
  for (std::int64_t i = 0; i < index.frames(); ++i) index.starts.push_back({i, i});
  return index;
}

}  // namespace reelfeed
