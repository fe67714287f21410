#include "cluster/messages.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cereal/archives/binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/memory.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/utility.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>
#include <sstream>

#include "core/span_fields.hpp"
#include "reelfeed/system.hpp"
#include "run/job_identity.hpp"

namespace reelfeed {

REELFEED_FIELDS(VideoSettings, encoder, preset, crf, format, rate, aspect, field_order, mastering,
                pixels, gop, x264_parameters)
REELFEED_FIELDS(Address, staging, folder, name, numbered, replace, size, offset, video, repeats)
REELFEED_FIELDS(Task, id, source, spans, address, threads, frames_after)
REELFEED_FIELDS(Fault, kind, message)
REELFEED_FIELDS(DecoderUse, input, decoder, reason, frames)
REELFEED_FIELDS(Result, task, fault, index, frames, skipped, decoders, stages, thread, seconds,
                written)
REELFEED_FIELDS(Worker, rank, host, device, threads, cores, note)
REELFEED_FIELDS(HostShare, cores, local_rank, local_ranks, same_gpus)
REELFEED_FIELDS(Hello, job, host, affinity, cores, gpus)
REELFEED_FIELDS(Ready, worker, fault)
REELFEED_FIELDS(Heartbeat, frames)
REELFEED_FIELDS(Bye, host_bytes, device_bytes)
REELFEED_FIELDS(NextPass, pass)
REELFEED_FIELDS(Setup, share, shared_files)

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
  return digest(fmt::format(
      "{} {} {} {} {} {}", version(), job_key({shaping_settings(settings), {}}), options.output,
      options.keep_going, decode_flags(options, DecodeOptionInfo::Affects::checks),
      fmt::join(options.inputs, " ")));
}

}  // namespace reelfeed
