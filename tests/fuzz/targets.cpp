// libFuzzer targets for the parsers that are our own. REELFEED_FUZZ names the one to run.
#include <fuzzer/FuzzedDataProvider.h>
#include <sys/mman.h>

#include <cstdlib>
#include <map>

#include "audio/audio_cache.hpp"
#include "core/text.hpp"
#include "curate/clip_names.hpp"
#include "input/index_cache.hpp"
#include "input/list.hpp"
#include "input/patterns.hpp"
#include "input/set_index.hpp"
#include "io/list_file.hpp"
#include "io/name_pattern.hpp"
#include "io/staged_file.hpp"
#include "io/tar_file.hpp"
#include "io/url.hpp"
#include "media/asf_walk.hpp"
#include "media/av1_references.hpp"
#include "media/avi_walk.hpp"
#include "media/counted_numbering.hpp"
#include "media/exif.hpp"
#include "media/flv_walk.hpp"
#include "media/losses.hpp"
#include "media/matroska_header.hpp"
#include "media/matroska_walk.hpp"
#include "media/mp4_header.hpp"
#include "media/mp4_outline.hpp"
#include "media/mpeg_headers.hpp"
#include "media/mpeg_units.hpp"
#include "media/ogg_walk.hpp"
#include "media/packed_vops.hpp"
#include "media/picture_hash.hpp"
#include "media/program_walk.hpp"
#include "media/reference_check.hpp"
#include "media/sample_reader.hpp"
#include "media/start_codes.hpp"
#include "media/transport_start.hpp"
#include "ops/geometry.hpp"
#include "ops/op.hpp"
#include "plan/spans.hpp"
#include "reelfeed/error.hpp"
#include "remote/aws_config.hpp"
#include "remote/http_answer.hpp"
#include "remote/s3_xml.hpp"
#include "run/job_identity.hpp"
#include "run/journal.hpp"

namespace reelfeed::fuzz {

void expect(bool holds) {
  if (!holds) std::abort();
}

std::string text_of(Bytes data) { return {data.begin(), data.end()}; }

std::unique_ptr<const ByteSource> in_memory(Bytes data) {
  return open_source(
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
  const auto source = in_memory(packet);
  const ByteSource& file = *source;
  Bitstream outlined(stream);
  SampleReader reader(file);
  const PacketHeader same = outlined.inspect(reader.read_headers(0, packet.size(), outlined));
  expect(same.shown == header.shown && same.entry == header.entry &&
         same.signature == header.signature);
}

void headers(Bytes data) {
  exif_orientation(data);
  const auto source = in_memory(data);
  const ByteSource& file = *source;
  Mp4Header mp4(file);
  if (mp4.most_frames() < 10'000) {
    expect(mp4.first_frame_delay(1) >= 0 && std::ranges::is_sorted(mp4.sample_times(1)));
    const std::vector<Mp4Edit> edits = mp4.edits(1);
    expect(std::ranges::is_sorted(edits, {}, &Mp4Edit::start));
    expect(edits.empty() || !edits[0].is_pause());
  }
  if (const auto written = mp4.written_times(1))
    expect(written->resolution > 0 && written->length >= 0);
  for (const Margins crop : {mp4.crop(1, {304, 192}), matroska_crop(file, 0, {304, 192})}) {
    expect(std::min({crop.left, crop.top, crop.right, crop.bottom}) >= 0 &&
           crop.left + crop.right < 304 && crop.top + crop.bottom < 192);
  }
  const Size display = matroska_display(file, 0);
  expect(display.width >= 0 && display.height >= 0 && matroska_codec(file, 0).size() <= 64);
  for (const TarMember& member : list_tar(file)) {
    expect(member.offset > 0 && member.size >= 0 && member.size <= file.size() - member.offset);
  }
}

/// Packets, each after a byte with its length.
std::vector<Bytes> packets_in(Bytes rest) {
  std::vector<Bytes> packets;
  while (!rest.empty() && rest[0] < rest.size()) {
    rest = rest.subspan(1 + packets.emplace_back(rest.subspan(1, rest[0])).size());
  }
  return packets;
}

/// The first byte is the codec. The rest is packets.
void references(Bytes data) {
  if (data.empty()) return;
  Stream stream;
  stream.codec = data[0] % 2 == 0 ? "h264" : "hevc";
  ReferenceCheck check(stream);
  for (const Bytes packet : packets_in(data.subspan(1))) {
    check.lacks_reference(packet);
    expect(find_picture_hash(packet, 0).size() <= packet.size());
  }
}

/// The first byte is the codec. The rest is the extradata and then packets. The bytes of each
/// picture must lie inside its packet.
void mpeg(Bytes data) {
  const auto packets = data.empty() ? std::vector<Bytes>() : packets_in(data.subspan(1));
  if (packets.empty()) return;
  Stream stream;
  stream.codec = data[0] % 2 == 0 ? "mpeg2video" : "mpeg4";
  stream.extradata.assign(packets[0].begin(), packets[0].end());
  PackedVops packed(stream.extradata);
  for (const Bytes packet : std::span(packets).subspan(1)) packed.add(packet);
  for (const std::size_t damaged : packed.damaged()) expect(damaged + 1 < packets.size());
  const MpegSyntax syntax = mpeg_syntax(stream);
  const auto headers =
      syntax == MpegSyntax::mpeg4 ? follow_mpeg4_headers(stream) : follow_mpeg2_headers(stream);
  for (std::size_t i = 1; headers && i < packets.size() && !packets[i].empty(); ++i) {
    lacks_mpeg_picture(packets[i], syntax);
    const bool disposable = is_disposable_mpeg(packets[i], syntax);
    if (!headers->add(packets[i])) return;
    const MpegPicture picture = headers->pictures.at(i - 1);
    expect(picture.size > 0 && (i > 1 || !picture.held) &&
           picture.offset + picture.size <= std::ssize(packets[picture.held ? i - 1 : i]));
    expect(picture.held || !disposable || picture.kind != MpegPicture::Kind::reference);
    expect(!picture.restarts || picture.entry);
    stream.start_headers = headers->start_headers;
    expect(headers_before(packets[i], stream).size() <= stream.start_headers.size());
  }
}

/// The input is packets, of which those of odd length are wanted. None of those may be removed.
void av1(Bytes data) {
  const std::vector<Bytes> packets = packets_in(data);
  Av1Headers headers;
  std::vector<TemporalUnit> units;
  for (const Bytes packet : packets) {
    auto unit = headers.read(packet);
    if (!unit) break;
    unit->wanted = packet.size() % 2 != 0;
    units.push_back(std::move(*unit));
  }
  mark_needed_frames(units, data.size() % 2 == 0);
  for (std::size_t i = 0; i < units.size(); ++i) {
    std::vector<std::uint8_t> packet(packets[i].begin(), packets[i].end());
    const std::size_t size = remove_unneeded_frames(units[i], packet);
    expect(size <= packet.size() &&
           (!units[i].wanted || (size > 0 && units[i].frames.back().needed)));
  }
}

/// The input is a file. Its last bytes also give the steps from one packet to the next.
void containers(Bytes data) {
  const auto source = in_memory(data);
  const ByteSource& file = *source;
  const auto follow = [&](ContainerWalk&& walk) {
    std::int64_t position = -1;
    for (const std::uint8_t step : data.last(std::min<std::size_t>(data.size(), 4))) {
      if (position += step; position < file.size()) walk.loses_frames_before(position);
    }
    walk.finish();
  };
  follow(MatroskaWalk(file));
  follow(FlvWalk(file));
  follow(ProgramWalk(file));
  follow(AsfWalk(file, 1));
  follow(OggWalk(file, 0));
  if (const auto cut = find_avi_cut(file)) {
    expect(cut->stated_size > file.size());
    follow(AviWalk(file, *cut));
  }
}

/// The input is the beginning of a transport, program or raw stream.
void starts(Bytes data) {
  has_stray_zeros(data, false);
  has_stray_zeros(data, true);
  const auto source = in_memory(data);
  const ByteSource& file = *source;
  for (const int stride : {188, 192}) {
    const auto first = data.back() % 4 * stride;
    const TransportStart start = read_transport_start(file, stride, 256, first, file.size());
    expect(start.lost_units >= 0 && start.random_access.value_or(first) >= first);
  }
}

/// Whatever became of the packets, each picture and each lost frame has one number.
void counting(Bytes data) {
  FuzzedDataProvider in(data.data(), data.size());
  DecodeRecord record;
  while (in.remaining_bytes() > 0 && record.packets.size() < 100) {
    const int flags = in.ConsumeIntegral<std::uint8_t>();
    const auto time = flags & 1 ? in.ConsumeIntegral<std::int64_t>() : in.ConsumeIntegral<char>();
    if (flags & 2) record.pictures.push_back({record.packets.size(), -1, (flags & 4) != 0});
    record.decoded.push_back(flags & 2);
    record.packets.push_back(
        {.pts = time, .dts = time, .follows_loss = (flags & 24) == 24, .unreadable = flags > 223});
  }
  if (record.pictures.empty()) return;
  const std::size_t entry = record.pictures[0].packet;
  const auto lost = data[0] % 2 == 0 ? std::optional(LostStart{"", 0, 2}) : std::nullopt;
  const CountedNumbering counted = number_pictures(record, entry, lost, {1, 200});
  expect(counted.stamps.size() == record.pictures.size() + counted.lost_frames.size());
  expect(std::ranges::is_sorted(repair_times(counted.stamps, 0, {1, 200}).times));
  if (lost) expect(bridge_start(record.packets, entry, *lost, {1, 200}).size() >= entry + 3);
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
    for (const Span& gop : split_into_gops(span)) {
      for (const auto frame : gop.frames) {
        expect(std::ranges::count(gop.packets, frame, &Packet::frame) == 1);
      }
    }
  }
}

void clip_flags(Bytes data) {
  const std::string text(text_of(data));
  const auto [output, name] = split_clip_template(text);
  if (const std::size_t at = output.find("{path}"); !name.empty())
    expect(std::string(output).replace(at, 6, name) == text);
  const std::string rules = DropRules::parse(text).text();
  expect(DropRules::parse(rules).text() == rules);
}

void operations(Bytes data) {
  const std::vector<Op> ops = parse_ops(text_of(data), true);
  for (const Op& op : ops) {
    expect(std::isfinite(op.amount) && std::min(op.size.width, op.size.height) >= -1 &&
           std::max(op.size.width, op.size.height) <= kLongestSide);
  }
  Geometry picture{{64, 48}, {4, 3}};
  for (const Op& op : adapted_to(Medium::array, picture, ops, data.size(), 1)) {
    picture = geometry_after(picture, op);
    expect(!op.is_random() && std::min(picture.size.width, picture.size.height) > 0);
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
  for (const ListRow& row : parse_rows("fuzz", read_text_file(as_file(data)))) {
    expect(row.line > 0 && !(row.path.empty() && row.error.empty()));
  }
}

void tables(Bytes data) {
  const TextTable table = TextTable::read(as_file(data), {"id"});
  expect(table.cells.size() == table.names.size() * table.lines.size());
  for (std::int64_t row = 0; row < table.rows(); ++row) {
    for (const Field& field : table.fields(row)) {
      const bool is_whole = field.kind == Field::Kind::integer && !field.value.empty();
      expect(!is_whole || table.errors.contains(row) || parse_number<std::int64_t>(field.value));
    }
  }
}

void braces(Bytes data) {
  // A longer pattern can stand for a million names, which only takes time.
  const std::string text = text_of(data.first(std::min<std::size_t>(data.size(), 24)));
  if (std::ranges::count_if(text, [](char c) { return c >= '0' && c <= '9'; }) > 5) return;
  const std::vector<std::string> names = expand_braces(text);
  expect(!names.empty() && (names.size() == 1 || names[0].size() < text.size()));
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

/// `data` changes the bytes of a good entry, whose checksum is then made to fit.
void audio_cache(Bytes data) {
  std::string entry = encode_audio_index(
      "key", {},
      {{{{}, 8000, 4, {{0, 1, 3, 0, 2}, {3, 0, 4, 2, 1}}}}, {{{9, 5}, {-1, 2}, {20, 7}}, {1, 2}}});
  const std::size_t length = digest(entry).size();
  const std::size_t body = entry.find('\n') + 1 + length;
  entry.resize(std::max(entry.size(), body + data.size()));
  for (std::size_t i = 0; i < data.size(); ++i) entry[body + i] ^= static_cast<char>(data[i]);
  entry.replace(body - length, length, digest(entry.substr(body)));
  const auto index = decode_audio_index("key", {}, entry);
  if (!index) return;
  for (const AudioSection& section : index->sections) {
    for (const AudioPacket& packet : section.packets) {
      for (const auto& [position, size] :
           std::span(index->bytes.pieces).subspan(packet.first_piece, packet.pieces)) {
        expect(position >= 0 || !Bytes(index->bytes.kept).subspan(~position, size).empty());
      }
    }
  }
}

void urls(Bytes data) {
  const std::string text = text_of(data);
  expect(percent_decode(percent_encode(text)) == text);
  expect(without_secrets(text).size() <= text.size());
  const std::string url = "https://host/folder/" + text;
  if (lies_under(url, "https://host/folder")) {
    const std::filesystem::path path = percent_decode(split_url(url).path);
    expect(path.lexically_normal().native().starts_with("/folder"));
  }
  expect(!lies_under(text, "https://host") || lower_case(split_url(text).host) == "host");
  const std::string joined = join_name("https://host/folder", "a" + text);
  expect(is_url("a" + text) || percent_decode(split_url(joined).path) == "/folder/a" + text);

  std::array<std::uint8_t, 10> out{};
  const HttpResponse response{.status = 206, .headers = {{"content-range", text}}, .count = 10};
  expect(range_answer({.offset = 0, .out = out}, response).object_size >= 10);
}

void s3_documents(Bytes data) {
  expect(s3_error_code(text_of(data)).find_first_of(" /\n") == std::string::npos);
  expect(parse_s3_listing(text_of(data), "p/").names.size() <= data.size());
}

void aws_files(Bytes data) {
  for (const auto& [name, settings] : parse_aws_file(text_of(data))) {
    for (const auto& [key, value] : settings) {
      expect(value.find('\n') == std::string::npos && trim(value) == value);
    }
  }
}

/// The input is laid over the table of a valid index, whose checksum is then made right.
void set_index(Bytes data) {
  constexpr std::size_t kTrailerBytes = 24;
  std::string bytes;
  SetIndexWriter writer([&](std::string_view part) { bytes += part; });
  const Outline outline{{64, 48}, {1, 30}, 0, {{3, 1}, {2, 4}}};
  writer.add({{"a.mp4", "a.avi", 9, 4, digest("ftyp"), outline}, std::string(40, 'r')});
  const std::size_t first = bytes.size();
  writer.finish();
  std::string table = bytes.substr(first, bytes.size() - first - kTrailerBytes);
  table.resize(std::max(table.size(), data.size()));
  for (std::size_t i = 0; i < data.size(); ++i) table[i] ^= static_cast<char>(data[i]);
  bytes = bytes.substr(0, first) + table + digest(table) + bytes.substr(bytes.size() - 16);
  const auto file = in_memory({reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()});
  const SetIndex set(*file);
  for (const SetEntry& entry : set.entries()) {
    const Index index = entry.outline.to_index(entry.name);
    expect(index.frames() > 0 && std::ranges::is_sorted(index.times));
    expect(set.find(entry.name).value().name == entry.name);
    expect(
        !set.index_of(entry, *in_memory({reinterpret_cast<const std::uint8_t*>("ftyp12345"), 9})));
  }
  const SetIndex as_it_is(*in_memory(data));
}

void mp4_outline(Bytes data) {
  if (const auto outline = outline_of_plain_mp4(*in_memory(data))) {
    expect(outline->runs.at(0).frames <= std::ssize(data) && outline->time_base.den > 0);
  }
}

}  // namespace reelfeed::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace reelfeed::fuzz;
  static const auto target =
      std::map<std::string, void (*)(reelfeed::Bytes)>{
          {"bitstream", bitstream},
          {"starts", starts},
          {"counting", counting},
          {"headers", headers},
          {"numbering", numbering},
          {"operations", operations},
          {"clip_flags", clip_flags},
          {"lists", lists},
          {"tables", tables},
          {"braces", braces},
          {"journal", journal},
          {"index_cache", index_cache},
          {"references", references},
          {"mpeg", mpeg},
          {"av1", av1},
          {"containers", containers},
          {"set_index", set_index},
          {"mp4_outline", mp4_outline},
          {"urls", urls},
          {"s3_documents", s3_documents},
          {"aws_files", aws_files},
          {"audio_cache", audio_cache},
      }
          .at(std::getenv("REELFEED_FUZZ"));
  try {
    target({data, size});
  } catch (const reelfeed::Error&) {  // A refusal is fine. Any other exception is a fault.
  }
  return 0;
}
