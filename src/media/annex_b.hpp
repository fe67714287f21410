#pragma once
#include <vector>

#include "media/ffmpeg.hpp"

namespace reelfeed {

/// Puts the packets of one span into the form that hardware decoders parse: H.264 and HEVC with
/// start codes, and their parameter sets first. Other codecs pass unchanged.
class AnnexB {
 public:
  explicit AnnexB(const Stream& stream);

  /// Consumes `packet`. The result is valid until the next call, and empty if it is malformed.
  Bytes convert(AVPacket& packet);

 private:
  av::Handle<AVBSFContext> filter_;
  std::vector<std::uint8_t> first_;  ///< The parameter sets, then the first packet too.
  bool started_ = false;
};

}  // namespace reelfeed
