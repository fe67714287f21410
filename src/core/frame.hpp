#pragma once
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace reelfeed {

using Bytes = std::span<const std::uint8_t>;

struct Size {
  int width = 0;
  int height = 0;

  std::int64_t area() const { return std::int64_t{width} * height; }
  Size transposed() const { return {height, width}; }
  bool operator==(const Size&) const = default;
};

struct Ratio {
  int num = 1;
  int den = 1;

  double value() const { return static_cast<double>(num) / den; }
  bool operator==(const Ratio&) const = default;
};

/// Matrix coefficients, numbered as in ITU-T H.273.
enum class Matrix : int {
  rgb = 0,
  bt709 = 1,
  unspecified = 2,
  fcc = 4,
  bt470bg = 5,
  bt601 = 6,
  smpte240 = 7,
  ycgco = 8,
  bt2020 = 9,
};

struct Colour {
  Matrix matrix = Matrix::unspecified;
  int primaries = 2;  ///< H.273; 2 is unspecified.
  int transfer = 2;   ///< H.273; 2 is unspecified.
  bool full_range = false;
  /// Where a chroma sample sits among the luma samples it covers: 0 on the first, 1 on the last.
  float siting_x = 0;
  float siting_y = 0.5F;

  static constexpr int kPq = 16;
  static constexpr int kHlg = 18;
  bool is_hdr() const { return transfer == kPq || transfer == kHlg; }
  bool operator==(const Colour&) const = default;
};

/// What a JFIF file holds.
inline constexpr Colour kJfifColour{.matrix = Matrix::bt601, .full_range = true, .siting_x = 0.5F};

/// How to turn the stored picture upright: transpose first, then flip.
struct Orientation {
  bool transpose = false;
  bool flip_x = false;
  bool flip_y = false;

  bool operator==(const Orientation&) const = default;
};

enum class Model : int { yuv, rgb, gray };

struct FrameFormat {
  Size size{};  ///< As stored, before `orientation`.
  Model model = Model::yuv;
  int depth = 8;           ///< Bits a sample. Above 8, samples are 16-bit words.
  int padding_bits = 0;    ///< Zero bits below the value; NVDEC aligns samples to the top.
  int chroma_shift_x = 0;  ///< log2 of the subsampling.
  int chroma_shift_y = 0;
  Colour colour{};
  Orientation orientation{};

  int planes() const { return model == Model::gray ? 1 : 3; }
  int sample_bytes() const { return depth > 8 ? 2 : 1; }
  Size upright_size() const { return orientation.transpose ? size.transposed() : size; }
  Size plane_size(int plane) const;
  /// The bytes of all samples, without padding.
  std::size_t bytes() const;
  /// The tagged matrix. Without one: BT.2020 for HDR, BT.709 above 576 lines, and else BT.601.
  Matrix matrix() const;
  bool operator==(const FrameFormat&) const = default;
};

/// One component of a picture. Interleaved components (NV12, RGB24) are planes that overlap.
struct Plane {
  std::uint8_t* data = nullptr;
  std::ptrdiff_t pitch_bytes = 0;
  std::ptrdiff_t step_bytes = 1;
};

using Planes = std::array<Plane, 3>;

/// A view of a picture in host or device memory. Planes are Y, U, V or R, G, B.
struct Frame {
  FrameFormat format;
  Planes planes{};
  bool on_device = false;
  /// Keeps the pixels alive. When null, they last only until the next call to their producer.
  std::shared_ptr<const void> owner{};
  /// What the bitstream states. The container may overrule it; see StreamTraits.
  Ratio pixel_aspect{};
};

/// How the planes of a frame lie in one block of memory.
struct Layout {
  std::array<std::size_t, 3> offsets{};
  std::array<std::ptrdiff_t, 3> pitches{};
  std::ptrdiff_t step_bytes = 1;
  std::size_t bytes = 0;

  /// Separate planes, with room for whole 16×16 blocks, which JPEG codecs touch.
  static Layout planar(const FrameFormat& format);
  /// Interleaved RGB without any padding.
  static Layout packed_rgb(Size size, int sample_bytes = 1);
  /// Three planes without padding, each `plane_bytes` after the one before.
  static Layout planar_rgb(Size size, int sample_bytes, std::size_t plane_bytes);

  Frame view(const FrameFormat& format, std::uint8_t* block, bool on_device) const;
};

}  // namespace reelfeed
