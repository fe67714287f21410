#pragma once
#include <array>

#include "io/byte_source.hpp"

namespace reelfeed {

/// The boxes of an MP4 or the elements of a Matroska file, for the fields that libavformat acts on
/// too late, or not in every version. Any file is safe to pass: past its end there are zeros.
class HeaderTree {
 public:
  enum class Format { mp4, matroska };

  /// The content of a box or an element.
  struct Part {
    std::int64_t first = 0;
    std::int64_t end = 0;
  };

  /// No header has more parts side by side before those that matter here.
  static constexpr int kMostParts = 256;

  HeaderTree(const ByteSource& file, Format format) : file_(file), format_(format) {}

  Part root() const { return {0, file_.size()}; }
  std::vector<Part> children(Part parent, std::uint32_t type, std::size_t most = kMostParts);
  /// Empty if there is none.
  Part find(Part parent, std::initializer_list<std::uint32_t> path);

  /// `count` is at most 8.
  std::uint64_t number(std::int64_t at, std::int64_t count);

 private:
  struct Block {
    std::int64_t at = 0;
    std::int64_t end = 0;
    std::vector<std::uint8_t> bytes;
  };

  std::pair<std::uint64_t, Part> box(Part rest);
  std::pair<std::uint64_t, Part> element(Part rest);

  const ByteSource& file_;
  Format format_;
  /// Each search starts from the top again, and steps over the same few long tables.
  std::array<Block, 8> blocks_;
  std::size_t blocks_read_ = 0;
  std::size_t latest_ = 0;  ///< The block that was last used.
};

/// No margins, unless these lie within the picture and leave some of it.
Margins checked_margins(double left, double top, double right, double bottom, Size size);

}  // namespace reelfeed
