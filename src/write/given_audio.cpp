#include "write/given_audio.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <string_view>
#include <utility>
#include <vector>

#include "audio/audio_reader.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

/// The most that AAC and Opus have a layout for.
constexpr std::int64_t kMostWrittenChannels = 8;

void put_number(std::vector<std::uint8_t>& out, std::int64_t value, int bytes) {
  for (int i = 0; i < bytes; ++i) out.push_back(static_cast<std::uint8_t>(value >> 8 * i));
}

std::vector<std::uint8_t> wav_header(std::int64_t channels, std::int64_t rate) {
  constexpr int kFloatFormat = 3;
  constexpr std::int64_t kToTheEnd = 0xFFFF'FFFF;
  std::vector<std::uint8_t> out;
  const auto chunk = [&](std::string_view name, std::int64_t size) {
    for (const char letter : name) out.push_back(letter);
    put_number(out, size, 4);
  };
  chunk("RIFF", kToTheEnd);
  chunk("WAVEfmt ", 16);
  put_number(out, kFloatFormat, 2);
  put_number(out, channels, 2);
  put_number(out, rate, 4);
  put_number(out, 4 * channels * rate, 4);
  put_number(out, 4 * channels, 2);
  put_number(out, 32, 2);
  chunk("data", kToTheEnd);
  return out;
}

}  // namespace

GivenAudio::GivenAudio(const HostArray& array, int rate) {
  validate(AudioOptions{.rate = rate});
  if (array.tensor.dtype == DType::uint8 || array.tensor.dtype == DType::int64)
    throw UsageError("audio must be floats from -1 to 1");
  std::vector<std::int64_t> shape = array.tensor.shape;
  std::vector<std::ptrdiff_t> steps = array.steps;
  if (shape.size() == 1) {
    shape.insert(shape.begin(), 1);
    steps.insert(steps.begin(), 0);
  } else if (shape.size() == 2 && shape[0] > kMostWrittenChannels) {
    std::swap(shape[0], shape[1]);
    std::swap(steps[0], steps[1]);
  }
  if (shape.size() != 2 || shape[0] > kMostWrittenChannels) {
    throw UsageError(
        fmt::format("audio of the shape {} is not (samples) or (channels, samples), with at most "
                    "{} channels",
                    array.shape_text(), kMostWrittenChannels));
  }
  const std::int64_t count = shape[0] * shape[1];
  if (count == 0) return;

  std::vector<std::uint8_t> file = wav_header(shape[0], rate);
  file.reserve(file.size() + 4 * count);
  std::int64_t loud = 0;
  for (std::int64_t i = 0; i < shape[1]; ++i) {
    for (std::int64_t c = 0; c < shape[0]; ++c) {
      const float value = array.load(array.tensor.data() + c * steps[0] + i * steps[1]);
      if (!std::isfinite(value)) throw UsageError(fmt::format("audio sample {} is {}", i, value));
      // Decoded sound may overshoot a little.
      if (std::abs(value) > 2) ++loud;
      put_number(file, std::bit_cast<std::uint32_t>(std::clamp(value, -2.0F, 2.0F)), 4);
    }
  }
  if (loud > count / 20) throw UsageError("audio must be from -1 to 1, and is far outside that");
  seconds = static_cast<double>(shape[1]) / rate;
  auto stream = std::make_shared<Stream>();
  stream->path = "audio.wav";
  stream->extent.memory = std::make_shared<const std::vector<std::uint8_t>>(std::move(file));
  stream->index = 1;  // It has no video stream, whose tags would be carried over.
  source = std::move(stream);
}

}  // namespace reelfeed
