#pragma once
#include <exception>
#include <filesystem>
#include <memory>
#include <optional>
#include <utility>

#include "io/byte_source.hpp"
#include "media/container_walk.hpp"
#include "media/loss_finder.hpp"
#include "media/mp4_header.hpp"
#include "media/remote_mp4.hpp"

namespace reelfeed {

/// libavformat over one ByteSource. It can open nothing else, whatever the file says or is named.
/// Failures throw InputError.
class Demuxer {
 public:
  enum class Probe {
    never,      ///< Trust the header.
    if_needed,  ///< Look into the packets of containers whose header does not list the streams.
    always,     ///< Fill in all the parameters that copying a stream needs.
  };

  /// What becomes of an MP4's edit lists.
  enum class Edits { applied, ignored };

  Demuxer(const std::filesystem::path& path, Probe probe, const Extent& extent = {},
          Edits edits = Edits::applied);
  Demuxer(const Demuxer&) = delete;
  Demuxer& operator=(const Demuxer&) = delete;

  const ByteSource& file() const { return *file_; }
  Mp4Header& mp4_header() { return mp4_header_; }
  AVFormatContext& context() const { return *context_; }
  /// The first of FFmpeg's names for the container, as in "mov" or "matroska".
  std::string container() const;

  /// One of the video streams that are not cover art. Packets of the others are no longer read.
  AVStream& select_video(int number);
  int video_streams() const;

  /// From now on, packets of this MP4 stream come with their place, size and times from the
  /// sample tables, and their content is not read.
  void skip_content(AVStream& stream);

  /// From now on, read() skips damage, and records it for take_loss().
  void tolerate_losses() { tolerant_ = true; }
  std::optional<Loss> take_loss() { return std::exchange(loss_, std::nullopt); }
  /// Makes read() also report a file that is cut short, and the damage that the demuxers of
  /// Matroska, FLV, AVI, ASF, Ogg and program streams step over. Call it between select_video() and
  /// the first read(), and do not seek.
  void check_length();

  /// The next packet of any stream that is not discarded. Returns false at the end.
  bool read(AVPacket& packet);

  void seek_to_byte(std::int64_t position);
  /// Goes to a key frame of the stream with this index, at or before its timestamp `stamp`.
  void seek_to_time(int stream, std::int64_t stamp);

 private:
  int read_bytes(std::uint8_t* out, int size) noexcept;
  std::int64_t seek(std::int64_t offset, int whence) noexcept;
  void check(int code, const std::string& doing);
  void find_streams();
  void lose(Loss loss);

  std::unique_ptr<const ByteSource> file_;
  std::vector<std::shared_ptr<Fetch>> header_fetches_ = request_mp4_header(*file_);
  Mp4Header mp4_header_{*file_};
  std::int64_t position_ = 0;
  std::exception_ptr read_failure_;
  bool tolerant_ = false;
  std::optional<Loss> loss_;
  std::unique_ptr<ContainerWalk> walk_;
  bool ended_ = false;  ///< At a loss after which frames cannot be numbered.
  int video_index_ = -1;
  std::optional<LossFinder> loss_finder_;
  AVStream* skipped_ = nullptr;
  int next_sample_ = 0;
  av::Handle<AVIOContext> io_;
  av::Handle<AVFormatContext> context_;
};

}  // namespace reelfeed
