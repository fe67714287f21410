#pragma once
#include <memory>
#include <optional>
#include <vector>

#include "ops/pass.hpp"

struct SwsContext;

namespace reelfeed {

/// Turns YUV into RGB with libswscale, for Recipe::swscale. That is less exact than our own
/// conversion, but gives the pixels of the libraries that are built on it.
class SwscaleConverter {
 public:
  /// Whether the recipe asks for it, and such a host frame can be converted.
  static bool applies(const FrameFormat& format, const Recipe& recipe);

  /// The frame as planar RGB that is not yet upright, valid until the next call. If the recipe has
  /// nothing more to do, the pixels go `into` the caller's planes instead, and the result is empty.
  std::optional<Frame> convert(const Frame& in, const Recipe& recipe, const Planes& into);

 private:
  struct Free {
    void operator()(SwsContext* context) const;
  };

  void prepare(const FrameFormat& format, bool deep);

  std::unique_ptr<SwsContext, Free> context_;
  FrameFormat format_;
  bool deep_ = false;
  std::vector<std::uint8_t> packed_;
  std::vector<std::uint8_t> planar_;
};

}  // namespace reelfeed
