#include "core/frame.hpp"

#include "core/arithmetic.hpp"

namespace reelfeed {

Size FrameFormat::plane_size(int plane) const {
  if (plane == 0) return size;
  return {divide_up(size.width, 1 << chroma_shift_x), divide_up(size.height, 1 << chroma_shift_y)};
}

std::size_t FrameFormat::bytes() const {
  return (size.area() + (planes() - 1) * plane_size(1).area()) * sample_bytes();
}

Matrix FrameFormat::matrix() const {
  if (model == Model::rgb) return Matrix::rgb;
  // YUV tagged as RGB comes from writers that left the field at zero.
  if (colour.matrix != Matrix::unspecified && colour.matrix != Matrix::rgb) return colour.matrix;
  if (colour.is_hdr()) return Matrix::bt2020;
  return size.height > 576 ? Matrix::bt709 : Matrix::bt601;
}

Layout Layout::planar(const FrameFormat& format) {
  Layout layout{.step_bytes = format.sample_bytes()};
  for (int i = 0; i < format.planes(); ++i) {
    const Size size = format.plane_size(i);
    layout.offsets[i] = layout.bytes;
    layout.pitches[i] = round_up(size.width, 64) * layout.step_bytes;
    layout.bytes += layout.pitches[i] * round_up(size.height, 16);
  }
  return layout;
}

Layout Layout::packed_rgb(Size size, int sample_bytes) {
  const std::size_t one = sample_bytes;
  const std::ptrdiff_t step = std::ptrdiff_t{3} * sample_bytes;
  const std::ptrdiff_t pitch = step * size.width;
  return {{0, one, 2 * one},
          {pitch, pitch, pitch},
          step,
          static_cast<std::size_t>(pitch * size.height)};
}

Layout Layout::planar_rgb(Size size, int sample_bytes, std::size_t plane_bytes) {
  const std::ptrdiff_t pitch = std::ptrdiff_t{sample_bytes} * size.width;
  return {{0, plane_bytes, 2 * plane_bytes}, {pitch, pitch, pitch}, sample_bytes, 3 * plane_bytes};
}

Frame Layout::view(const FrameFormat& format, std::uint8_t* block, bool on_device) const {
  Frame frame{.format = format, .on_device = on_device};
  for (int i = 0; i < format.planes(); ++i) {
    frame.planes[i] = {block + offsets[i], pitches[i], step_bytes};
  }
  return frame;
}

}  // namespace reelfeed
