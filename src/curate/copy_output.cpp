#include "curate/copy_output.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "curate/parts_plan.hpp"
#include "media/mpeg_units.hpp"
#include "media/packet_reader.hpp"
#include "plan/spans.hpp"
#include "run/video_timeline.hpp"
#include "sink/join.hpp"
#include "sink/segment_file.hpp"

namespace reelfeed {
namespace {

/// Whether the packets that a player needs for these frames are one for each, and no other.
bool can_be_copied(const Index& index, std::span<const std::int64_t> frames) {
  const Stream& stream = *index.stream;
  // Outside Matroska, sequential access means that packets bring headers as side data. In MPEG
  // streams, a packet may hold two pictures, or need headers that only the first has.
  if (stream.counted || mpeg_syntax(stream) != MpegSyntax::none ||
      stream.access == Access::images ||
      (stream.access == Access::sequential && stream.container != "matroska")) {
    return false;
  }
  const std::vector<Span> spans = make_spans(index, frames);
  return spans.size() == 1 && spans[0].packets.front().frame == frames.front() &&
         std::ranges::all_of(spans[0].packets, [&](const Packet& packet) {
           return packet.frame == Packet::kUndecodable ||
                  (packet.frame >= frames.front() && packet.frame <= frames.back());
         });
}

class CopyPlan final : public PartsPlan {
 public:
  using PartsPlan::PartsPlan;

  void begin(SourcePlan& plan) override {
    const Index& index = *plan.index;
    const std::string& name = index.stream->path;
    if (!can_be_copied(index, plan.frames)) {
      throw InputError(name, fmt::format("its packets are not one for each of frames {} to {}, so "
                                         "those cannot be copied; leave out --copy",
                                         plan.frames.front(), plan.frames.back()));
    }
    plan.note =
        fmt::format("{}: frames {} to {} are copied, from {:.3f} to {:.3f} s", name,
                    plan.frames.front(), plan.frames.back(), index.seconds(plan.frames.front()),
                    index.seconds(plan.frames.back() + 1));
    PartsPlan::begin(plan);
  }

  /// Open GOPs cannot be taken apart, and copying is as quick as reading.
  std::size_t share(const SourcePlan& plan, std::size_t first,
                    std::size_t /*least*/) const override {
    return plan.frames.size() - first;
  }

 private:
  Assemble assemble(const SourcePlan& plan, const Parts& parts) const override {
    const Index& index = *plan.index;
    JoinPlan join;
    join.segments = parts;
    join.times = source_times(index, plan.frames, {});
    join.time_base = index.stream->time_base;
    join.settings.rate = average_rate(join.times, join.time_base);
    join.start = static_cast<double>(join.times[0]) * join.time_base.value();
    join.source = index.stream;
    join.index = plan.index;
    join.jumps = index.jumps;
    join.copied = true;
    join.trim_start = plan.frames.front() > 0;
    join.trim_end = plan.frames.back() + 1 < index.frames();
    join.is_clip = settings().excerpts && settings().excerpts->are_clips;
    join.in_shard = extension_of(settings().options.output) == ".tar";
    if (join.trim_start || join.trim_end) {
      join.comment =
          fmt::format("Copied from {:.3f} to {:.3f} s of its source",
                      index.seconds(plan.frames.front()), index.seconds(plan.frames.back() + 1));
    }
    join.audio = settings().options.audio;
    return
        [join](StagedFile& file, CancelToken& cancel) { return join_segments(join, file, cancel); };
  }
};

class CopyOutput final : public CustomOutput {
 public:
  std::unique_ptr<OutputPlan> plan(const Settings& settings,
                                   std::span<const Source> sources) const override {
    return std::make_unique<CopyPlan>(settings, sources);
  }

  std::unique_ptr<FrameSink> open(const Task& task, CancelToken& cancel) const override {
    const Span& span = task.spans.front();
    StagedFile file(task.address.staging, part_of(task));
    SegmentFileWriter writer(file);
    writer.write_header({});
    PacketReader reader(span, Skip::nothing);
    while (AVPacket* packet = reader.next()) {
      cancel.heartbeat();
      const std::int64_t frame = span.packets[packet->pts].frame;
      if (frame == Packet::kUndecodable) continue;
      const bool key =
          std::ranges::binary_search(span.starts, frame, {}, &RandomAccessPoint::frame);
      packet->flags = key ? AV_PKT_FLAG_KEY : 0;
      packet->pts = frame - span.frames.front();
      writer.write_packet(*packet);
    }
    writer.finish();
    return nullptr;
  }
};

}  // namespace

std::shared_ptr<const CustomOutput> copy_output() { return std::make_shared<CopyOutput>(); }

}  // namespace reelfeed
