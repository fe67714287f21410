#include "media/mp4_outline.hpp"

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include "media/big_endian.hpp"
#include "media/bitstream.hpp"
#include "media/mp4_header.hpp"
#include "media/sample_reader.hpp"
#include "media/writer_tag.hpp"

namespace reelfeed {
namespace {

/// The boxes are those of ISO/IEC 14496-12, section 8.
class PlainTrack {
 public:
  PlainTrack(const ByteSource& file, HeaderTree& tree, HeaderTree::Part track)
      : file_(file), tree_(tree), track_(track) {}

  std::optional<Outline> outline() {
    const std::int64_t scale = track_time_scale(tree_, track_);
    const Numbers durations = table_of(sample_table(tree_, track_, "stts"), 2);
    if (scale < 1 || scale > INT32_MAX || durations.size() != 2) return std::nullopt;
    frames_ = durations[0];
    ticks_ = durations[1];
    if (frames_ < 2 || frames_ > kMostOutlinedFrames || ticks_ < 1 || ticks_ > INT32_MAX ||
        !has_pictures_at_both_ends()) {
      return std::nullopt;
    }
    const std::optional<std::int64_t> first = first_of_even_times();
    if (!first || !shows_all(*first, scale)) return std::nullopt;
    Outline outline{{}, {1, static_cast<int>(scale)}, 0, {{frames_, ticks_}}};
    if (const auto written = read_written_times(tree_, track_)) {
      if (written->length != frames_ * ticks_ || ticks_ % written->resolution != 0)
        return std::nullopt;
      outline.coarsen(written->resolution);
    }
    return outline;
  }

 private:
  using Numbers = std::vector<std::int64_t>;
  static constexpr std::int64_t kMostOutlinedFrames = 1 << 22;

  std::int64_t number(std::int64_t at, std::int64_t bytes = 4) {
    return static_cast<std::int64_t>(tree_.number(at, bytes));
  }

  /// The numbers of a box that has a count at `count_at`, and then that many rows. It is empty if
  /// the box is missing or too short for them.
  Numbers table_of(HeaderTree::Part box, std::int64_t columns, std::int64_t bytes = 4,
                   std::int64_t count_at = 4) {
    const std::int64_t first = box.first + count_at + 4;
    const std::int64_t rows = number(first - 4);
    if (rows > kMostOutlinedFrames || first + rows * columns * bytes > box.end) return {};
    std::vector<std::uint8_t> content(rows * columns * bytes);
    file_.read(first, content);
    Numbers numbers(rows * columns);
    for (std::size_t i = 0; i < numbers.size(); ++i)
      numbers[i] = static_cast<std::int64_t>(big_endian(Bytes(content).subspan(i * bytes, bytes)));
    return numbers;
  }

  /// Where each sample is. It is empty unless the chunks hold just these, within the file.
  Numbers positions_of(const Numbers& sizes) {
    Numbers chunks = table_of(sample_table(tree_, track_, "stco"), 1);
    if (chunks.empty()) chunks = table_of(sample_table(tree_, track_, "co64"), 1, 8);
    // Each row has a first chunk, counted from 1, its number of samples, and their description.
    const Numbers rows = table_of(sample_table(tree_, track_, "stsc"), 3);
    if (rows.empty() || rows[0] != 1) return {};
    Numbers positions;
    std::size_t row = 0;
    for (std::int64_t chunk = 0; chunk < std::ssize(chunks); ++chunk) {
      if (row + 3 < rows.size() && rows[row + 3] == chunk + 1) row += 3;
      std::int64_t position = chunks[chunk];
      for (std::int64_t i = 0; i < rows[row + 1]; ++i) {
        if (positions.size() == sizes.size()) return {};
        const std::int64_t size = sizes[positions.size()];
        if (size == 0 || position < 0 || position > file_.size() - size) return {};
        positions.push_back(position);
        position += size;
      }
    }
    return positions.size() == sizes.size() && row + 3 == rows.size() ? positions : Numbers();
  }

  /// The track's AVCDecoderConfigurationRecord, or nothing for any other codec.
  std::vector<std::uint8_t> h264_configuration() {
    constexpr std::int64_t kEntryFieldBytes = 78;
    constexpr std::int64_t kLongestConfiguration = 4096;
    const HeaderTree::Part entries = sample_table(tree_, track_, "stsd");
    if (number(entries.first + 4) != 1) return {};
    const HeaderTree::Part entry = tree_.find({entries.first + 8, entries.end}, {box_type("avc1")});
    const HeaderTree::Part record =
        tree_.find({entry.first + kEntryFieldBytes, entry.end}, {box_type("avcC")});
    if (record.end - record.first > kLongestConfiguration) return {};
    std::vector<std::uint8_t> bytes(record.end - record.first);
    file_.read(record.first, bytes);
    return bytes;
  }

  /// Some muxers store the parameter sets or the end of the stream as a sample of its own.
  bool has_pictures_at_both_ends() {
    const HeaderTree::Part sizes_box = sample_table(tree_, track_, "stsz");
    const Numbers sizes =
        number(sizes_box.first + 4) == 0 ? table_of(sizes_box, 1, 4, 8) : Numbers();
    const Numbers positions = std::ssize(sizes) == frames_ ? positions_of(sizes) : Numbers();
    const HeaderTree::Part keys = sample_table(tree_, track_, "stss");
    Stream stream;
    stream.codec = "h264";
    stream.extradata = h264_configuration();
    if (positions.empty() || stream.extradata.empty() ||
        (keys.end > 0 && number(keys.first + 8) != 1)) {
      return false;
    }
    Bitstream bitstream(stream);
    SampleReader samples(file_);
    if (!bitstream.length_prefixed() || !bitstream.window()) return false;
    const PacketHeader first =
        bitstream.inspect(samples.read_headers(positions.front(), sizes.front(), bitstream));
    const PacketHeader last =
        bitstream.inspect(samples.read_headers(positions.back(), sizes.back(), bitstream));
    const auto is_one_picture = [](const PacketHeader& header) {
      return header.shown && !header.malformed && header.pictures == 1;
    };
    return first.entry == Entry::closed && is_one_picture(first) && is_one_picture(last) &&
           !bitstream.allows_fields();
  }

  /// The PTS of the first sample, if the others follow it at even steps, in whatever order.
  std::optional<std::int64_t> first_of_even_times() {
    const HeaderTree::Part box = sample_table(tree_, track_, "ctts");
    if (box.end == 0) return 0;
    const Numbers offsets = table_of(box, 2);  // Each row has a count and an offset.
    if (offsets.empty()) return std::nullopt;
    std::vector<bool> is_taken(frames_);
    std::int64_t sample = 0;
    for (std::size_t row = 0; row < offsets.size(); row += 2) {
      const std::int64_t lead = offsets[row + 1] - offsets[1];
      if (offsets[row + 1] > INT32_MAX || lead % ticks_ != 0 || offsets[row] > frames_ - sample)
        return std::nullopt;
      for (const std::int64_t end = sample + offsets[row]; sample < end; ++sample) {
        const std::int64_t frame = sample + lead / ticks_;
        if (frame < 0 || frame >= frames_ || is_taken[frame]) return std::nullopt;
        is_taken[frame] = true;
      }
    }
    return sample == frames_ ? std::optional(offsets[1]) : std::nullopt;
  }

  /// Whether the edit list, if there is one, is at most a pause and then all of the track.
  bool shows_all(std::int64_t first_time, std::int64_t scale) {
    constexpr std::int64_t kPause = 0xFFFFFFFF;
    constexpr std::int64_t kNormalSpeed = 0x10000;
    const HeaderTree::Part box = tree_.find(track_, {box_type("edts"), box_type("elst")});
    if (box.end == 0) return true;
    if (time_bytes(tree_, box) != 4) return false;
    // Each row has a duration in the movie's time scale, a start in the track's, and a speed.
    Numbers edit = table_of(box, 3);
    if (edit.size() == 6 && edit[1] == kPause) edit.erase(edit.begin(), edit.begin() + 3);
    const std::int64_t movie_scale = movie_time_scale(tree_);
    return edit.size() == 3 && edit[1] == first_time && edit[2] == kNormalSpeed &&
           movie_scale > 0 && edit[0] * scale / movie_scale > (frames_ - 1) * ticks_;
  }

  const ByteSource& file_;
  HeaderTree& tree_;
  HeaderTree::Part track_;
  std::int64_t frames_ = 0;
  std::int64_t ticks_ = 0;  ///< Of each frame.
};

}  // namespace

std::optional<Outline> outline_of_plain_mp4(const ByteSource& file) {
  HeaderTree tree(file, HeaderTree::Format::mp4);
  const std::vector<HeaderTree::Part> tracks = video_tracks(tree);
  const bool has_fragments = tree.find(tree.root(), {box_type("moov"), box_type("mvex")}).end > 0;
  if (tracks.size() != 1 || has_fragments) return std::nullopt;
  return PlainTrack(file, tree, tracks[0]).outline();
}

}  // namespace reelfeed
