// libFuzzer targets for the parsers that are our own. REELFEED_FUZZ names the one to run.
#include <fuzzer/FuzzedDataProvider.h>
#include <sys/mman.h>

#include <cstdlib>
#include <map>

#include "core/text.hpp"
#include "engine/job_identity.hpp"
#include "engine/journal.hpp"
#include "io/list_file.hpp"
#include "io/name_pattern.hpp"
#include "io/staged_file.hpp"
#include "io/tar_file.hpp"
#include "loader/index_cache.hpp"
#include "loader/label_list.hpp"
#include "media/declared_size.hpp"
#include "media/exif.hpp"
#include "media/losses.hpp"
#include "media/matroska_header.hpp"
#include "media/mp4_header.hpp"
#include "media/sample_reader.hpp"
#include "ops/op.hpp"
#include "plan/spans.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed::fuzz {

void expect(bool holds) {
  if (!holds) std::abort();
}

std::string text_of(Bytes data) { return {data.begin(), data.end()}; }

InputFile in_memory(Bytes data) {
  return InputFile(
      "fuzz", {.memory = std::make_shared<std::vector<std::uint8_t>>(data.begin(), data.end())});
}

/// A file with these bytes, which lasts until the next call.
std::string as_file(Bytes data) {
  static const int fd = memfd_create("fuzz", 0);
  expect(ftruncate(fd, 0) == 0 && pwrite(fd, data.data(), data.size(), 0) == std::ssize(data));
  return "/proc/self/fd/" + std::to_string(fd);
}

/// The first byte is the codec, the second the length of the extradata; the rest is a packet.
void bitstream(Bytes data) {
  constexpr std::array kCodecs{"h264", "hevc", "vp8", "vp9", "av1"};
  if (data.size() < 2 || data.size() - 2 < data[1]) return;
  Stream stream;
  stream.codec = kCodecs[data[0] % kCodecs.size()];
  stream.extradata.assign(data.begin() + 2, data.begin() + 2 + data[1]);
  const Bytes packet = data.subspan(2 + data[1]);
  find_x264_build(packet);
  for (Bytes rest = packet; !rest.empty();) expect(!take_h264_picture(rest).empty());
  Bitstream whole(stream);
  const PacketHeader header = whole.inspect(packet);
  expect(header.shown || !header.disposable);
  if (const auto window = whole.window()) expect(window->size.area() > 0);
  if (!whole.length_prefixed() || header.malformed || packet.empty()) return;
  // What the index reads of a sample must tell it the same as all of the sample.
  const InputFile file = in_memory(packet);
  Bitstream outlined(stream);
  SampleReader reader(file);
  const PacketHeader same = outlined.inspect(reader.read_headers(0, packet.size(), outlined));
  expect(same.shown == header.shown && same.entry == header.entry &&
         same.signature == header.signature);
}

void headers(Bytes data) {
  exif_orientation(data);
  declared_size(data);
  const InputFile file = in_memory(data);
  Mp4Header mp4(file);
  mp4.most_frames();
  mp4.shows_every_sample();
  const std::size_t offsets = mp4.display_offsets(1, 3).size();
  expect(offsets == 0 || offsets == 3);
  for (const Margins crop : {mp4.crop(1, {304, 192}), matroska_crop(file, 0, {304, 192})}) {
    expect(std::min({crop.left, crop.top, crop.right, crop.bottom}) >= 0 &&
           crop.left + crop.right < 304 && crop.top + crop.bottom < 192);
  }
  for (const TarMember& member : list_tar(file)) {
    expect(member.offset > 0 && member.size >= 0 && member.size <= file.size() - member.offset);
  }
}

/// Whatever the packets say, the times never go back and each frame's span has its packet.
void numbering(Bytes data) {
  FuzzedDataProvider in(data.data(), data.size());
  std::vector<PacketFacts> facts;
  while (in.remaining_bytes() > 0 && facts.size() < 100) {
    const int flags = in.ConsumeIntegral<std::uint8_t>();
    const auto time = flags & 1 ? in.ConsumeIntegral<std::int64_t>() : in.ConsumeIntegral<char>();
    const auto entry = static_cast<Entry>((flags >> 4) % 3);
    facts.push_back({.size = 1,
                     .pts = time,
                     .duration = time,
                     .order = in.ConsumeIntegral<char>(),
                     .shown = !(flags & 2),
                     .entry = entry,
                     .resets_order = entry == Entry::closed,
                     .follows_loss = (flags & 12) == 12});
  }
  facts = bridge_losses(facts, 2, {1, 200});
  const auto numbered = number_frames(facts);
  if (!numbered) return;
  const Index index{std::make_shared<Stream>(),
                    numbered->packets,
                    numbered->starts,
                    frame_times(facts, numbered->packets, {}).times,
                    {}};
  expect(std::ranges::is_sorted(index.times));
  std::vector<std::int64_t> frames;
  for (std::int64_t i = 0; i < index.frames(); i += 1 + i % 3) frames.push_back(i);
  for (const Span& span : make_spans(index, frames)) {
    for (const Span& group : split_into_groups(span)) {
      for (const auto frame : group.frames) {
        expect(std::ranges::count(group.packets, frame, &Packet::frame) == 1);
      }
    }
  }
}

void operations(Bytes data) {
  for (const Op& op : parse_ops(text_of(data), true)) {
    expect(std::isfinite(op.amount) && std::min(op.size.width, op.size.height) >= -1 &&
           std::max(op.size.width, op.size.height) <= kLongestSide);
  }
}

void lists(Bytes data) {
  const auto lines = parse_list("fuzz", text_of(data));
  for (const ListLine& line : lines) {
    expect(!line.text.empty() && trim(line.text) == line.text);
    if (const auto pattern = NamePattern::parse(unquote(line.text))) {
      expect(pattern->number(pattern->name(line.number)) == line.number);
    }
  }
  if (data.size() % 2 == 0) return expect(clean_hostfile("fuzz", lines).ends_with('\n'));
  for (const LabelledPath& row : parse_label_list("fuzz", lines)) expect(!row.path.empty());
}

void journal(Bytes data) {
  if (const auto history = History::read(as_file(data))) {
    expect(history->whole_bytes <= std::ssize(data) && data[history->whole_bytes - 1] == '\n');
  }
}

/// The input is laid over a valid entry, whose checksum is then made right.
void index_cache(Bytes data) {
  constexpr std::size_t kDigestLength = 8;
  auto stream = std::make_shared<Stream>();
  stream->format.size = {64, 48};
  std::string entry = encode_index(
      "key", {stream, {{0, 9, 0}, {9, 9, 2}, {18, 9, 1}}, {{0, 0}, {1, 2}}, {0, 1, 2, 3}, {}});
  const std::size_t body = entry.find('\n') + 1 + kDigestLength;
  entry.resize(std::max(entry.size(), body + data.size()));
  for (std::size_t i = 0; i < data.size(); ++i) entry[body + i] ^= static_cast<char>(data[i]);
  entry.replace(body - kDigestLength, kDigestLength, digest(entry.substr(body)));
  const auto index = decode_index("key", entry);
  if (!index) return;
  expect(index->seconds(index->frames()) >= 0);
  for (std::int64_t frame = 0; frame < index->frames(); ++frame) {
    expect(make_spans(*index, {&frame, 1}).size() == 1);
  }
  expect(decode_index("key", encode_index("key", *index)).has_value());
}

}  // namespace reelfeed::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace reelfeed::fuzz;
  static const auto target =
      std::map<std::string, void (*)(reelfeed::Bytes)>{
          {"bitstream", bitstream},     {"headers", headers}, {"numbering", numbering},
          {"operations", operations},   {"lists", lists},     {"journal", journal},
          {"index_cache", index_cache},
      }
          .at(std::getenv("REELFEED_FUZZ"));
  try {
    target({data, size});
  } catch (const reelfeed::Error&) {  // A refusal is fine. Any other exception is a fault.
  }
  return 0;
}
