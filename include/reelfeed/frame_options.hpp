#pragma once
#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "reelfeed/error.hpp"
#include "reelfeed/tensor.hpp"

namespace reelfeed {

/// How frames are decoded and what tensors they become; docs/loading.md has the full meaning.
struct FrameOptions {
  std::string ops{};            ///< As in "resize=256,crop=224x224".
  DType dtype = DType::uint8;   ///< Or a float of 16 or 32 bits, from 0 to 1.
  std::string layout = "THWC";  ///< Or "TCHW", "CTHW".
  std::vector<float> mean{};    ///< Floats become (x - mean) / std. One number, or R, G and B.
  std::vector<float> std{};
  std::string input_colorspace{};  ///< "bt601", "bt709" or "bt2020", whatever the tags say.

  std::string device = "auto";   ///< Or "cpu", "cuda", "cuda:N".
  std::string decoder = "auto";  ///< Or "nvdec", "cpu", "hybrid".
  int threads = 0;               ///< For decoding on the CPU; 0 takes this rank's share of cores.
  int stream = 0;                ///< Which of a file's video streams.
  bool strict = false;           ///< Use the CPU for codecs whose damage NVDEC does not report.
  /// PQ and HLG become BT.709; "keep" gives their code values.
  std::string hdr = "tonemap";
  /// On an x86 CPU, libswscale turns YUV into RGB before the operations, as in FFmpeg's programs.
  bool swscale = false;
};

/// Describes an option that FrameOptions and RunOptions both have.
struct DecodeOptionInfo {
  enum class Affects {
    pixels,    ///< A run is resumed only with the same value.
    checks,    ///< All ranks of a run must have the same value.
    hardware,  ///< Any rank and any resumed run may have its own value.
  };

  const char* name;
  Affects affects;
  const char* value_name;  ///< For the command's help, as is the next.
  const char* help;

  /// How the command spells it.
  std::string flag() const {
    std::string text = std::string("--") + name;
    std::replace(text.begin(), text.end(), '_', '-');
    return text;
  }
};

/// Calls `visit(info, field)` for each such option of a FrameOptions or RunOptions. The command's
/// flags, the Python binding and a run's identity all come from this table.
template <typename Options, typename Visit>
void visit_decode_options(Options& o, Visit visit) {
  using Info = DecodeOptionInfo;
  using Affects = Info::Affects;
  visit(Info{"input_colorspace", Affects::pixels, "NAME",
             "bt601, bt709 or bt2020, whatever the tags say"},
        o.input_colorspace);
  visit(Info{"hdr", Affects::pixels, "MODE",
             "tonemap, or keep for the code values of PQ and HLG (tonemap)"},
        o.hdr);
  visit(Info{"stream", Affects::pixels, "N", "Which video stream, from 0, without cover art (0)"},
        o.stream);
  visit(Info{"strict", Affects::checks, "",
             "Decode on the CPU where the GPU would not report damage"},
        o.strict);
  visit(Info{"device", Affects::hardware, "NAME", "auto, cpu, cuda or cuda:N"}, o.device);
  visit(Info{"decoder", Affects::hardware, "NAME", "auto, nvdec, cpu or hybrid"}, o.decoder);
  visit(Info{"threads", Affects::hardware, "N", "For each process (all cores)"}, o.threads);
}

/// A callback that runs about 20 times a second on a thread that waits. If it throws, the wait ends
/// with that exception, and the interrupted call may be made again.
using Poll = std::function<void()>;

}  // namespace reelfeed
