#include "cluster/messages.hpp"

#include <fmt/format.h>

#include <cereal/archives/binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/memory.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/utility.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>
#include <sstream>

#include "engine/job_identity.hpp"
#include "reelfeed/system.hpp"

namespace reelfeed {

// A structured binding must name every member, so a field added to one of these types without
// being added here does not compile.
#define REELFEED_FIELDS(Type, ...)                                                         \
  template <typename Archive>                                                              \
  void serialize(Archive& archive, Type& value) { /* NOLINT(bugprone-macro-parentheses) */ \
    auto& [__VA_ARGS__] = value;                                                           \
    archive(__VA_ARGS__);                                                                  \
  }

REELFEED_FIELDS(Size, width, height)
REELFEED_FIELDS(Ratio, num, den)
REELFEED_FIELDS(Colour, matrix, primaries, transfer, full_range, siting_x, siting_y)
REELFEED_FIELDS(Orientation, transpose, flip_x, flip_y)
REELFEED_FIELDS(FrameFormat, size, model, depth, padding, shift_x, shift_y, colour, orientation)
REELFEED_FIELDS(Stream, path, container, codec, id, access, counted, uniform, crops_corner, format,
                time_base, aspect, extradata, tag, bits, raw_format, reorder_depth, x264_build)
REELFEED_FIELDS(Packet, position, size, frame)
REELFEED_FIELDS(Start, packet, frame)
REELFEED_FIELDS(Jump, stamp, shift)
REELFEED_FIELDS(Index, stream, packets, starts, times, images, jumps)
REELFEED_FIELDS(Span, stream, first_packet, packets, frames, images)
REELFEED_FIELDS(Source, name, images, label, one_of_several)
REELFEED_FIELDS(VideoSettings, encoder, preset, crf, format, rate, aspect)
REELFEED_FIELDS(Address, staging, folder, name, numbered, replace, size, offset, video)
REELFEED_FIELDS(Task, id, source, spans, address, threads, frames_after)
REELFEED_FIELDS(Fault, kind, message)
REELFEED_FIELDS(DecoderUse, input, decoder, reason, frames)
REELFEED_FIELDS(Result, task, fault, index, frames, skipped, decoders, stages, thread, seconds)
REELFEED_FIELDS(Worker, rank, host, device, threads, cores, note)
REELFEED_FIELDS(Allotment, cores, local_rank, local_ranks)
REELFEED_FIELDS(Hello, job, host, affinity, cores)
REELFEED_FIELDS(Ready, worker, fault)
REELFEED_FIELDS(Beat, frames)
REELFEED_FIELDS(Bye, host_bytes, device_bytes)
REELFEED_FIELDS(Setup, allotment, shared_files)

template <typename Archive, typename Empty>
requires std::is_empty_v<Empty> && std::is_constructible_v<Message, Empty>
void serialize(Archive& /*archive*/, Empty& /*value*/) {}

std::vector<std::uint8_t> encode(const Message& message) {
  std::ostringstream out;
  cereal::BinaryOutputArchive archive(out);
  archive(message);
  const std::string_view bytes = out.view();
  return {bytes.begin(), bytes.end()};
}

Message decode(const std::vector<std::uint8_t>& bytes) {
  std::istringstream in(std::string(bytes.begin(), bytes.end()));
  cereal::BinaryInputArchive archive(in);
  Message message;
  archive(message);
  return message;
}

std::string job_digest(const Settings& settings) {
  const RunOptions& options = settings.options;
  return digest(fmt::format("{} {} {} {} {}", version(), job_key({shaping_settings(settings), {}}),
                            options.output, options.keep_going, fmt::join(options.inputs, " ")));
}

}  // namespace reelfeed
