// Finds and removes the plain bars around a picture, which would hide how much two frames differ.
#pragma once
#include <cstdint>

#include "scenes/signature.hpp"

namespace reelfeed {

/// One bit for each row and each column of a signature's luma that is not of one level.
struct Content {
  static Content of(const Signature& frame);

  std::uint32_t rows = 0;
  std::uint32_t columns = 0;
};

/// A rectangle in a signature, in samples of luma.
struct PictureArea {
  /// What lies between the bars, without any caption in them. It is the whole frame if the rest is
  /// too small for a picture, like a title or a logo.
  static PictureArea of(Content content);
  bool operator==(const PictureArea&) const = default;

  int left = 0;
  int top = 0;
  int width = Signature::kSide;
  int height = Signature::kSide;
};

/// The area, stretched to the size of a signature.
Signature without_bars(const Signature& frame, PictureArea area);

}  // namespace reelfeed
