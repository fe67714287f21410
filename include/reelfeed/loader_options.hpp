#pragma once
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "reelfeed/audio_options.hpp"
#include "reelfeed/frame_options.hpp"
#include "reelfeed/probe.hpp"
#include "reelfeed/seek.hpp"

namespace reelfeed {

struct Table;

enum class Sampling : int {
  windows,  ///< Every clip, `step` apart. All files are indexed at the start, to count them.
  random,   ///< `clips_per_video` clips from each video, anew for each epoch.
  uniform,  ///< One clip, spread evenly from the first frame to the last.
  /// One frame from each of `sequence_length` equal segments, as in TSN. It is a random one with
  /// `shuffle`, or with several random views or clips of a video; otherwise it is the centre.
  segments,
  function,  ///< The frames that `sample_function` returns.
};

/// Chooses the frames of one clip, numbered from 0 to `video.frames` - 1. If a list gives the video
/// a start or an end, `video` describes only that part. `seed` is fixed by the loader's seed, the
/// epoch, the sample and the view, and the result must depend on nothing else.
///
/// It runs only on a thread that is inside the Loader's constructor or next(), ahead of the batch,
/// and may be asked twice for one clip. An InputError from it makes the sample a bad one. An
/// exception that is no reelfeed::Error ends that call of next().
using SampleFunction =
    std::function<std::vector<std::int64_t>(const VideoInfo& video, std::uint64_t seed)>;

/// Several clips of each sample, along an axis after the batch's.
struct Views {
  int clips = 1;
  /// With 0, each clip has its own random frames and operations. Otherwise the clips are evenly
  /// spaced, and each comes in this many crops, spread along the longer side.
  int crops = 0;

  bool is_grid() const { return crops > 0; }
  int count() const { return is_grid() ? clips * crops : clips; }
};

/// How the clips of a batch are put together.
enum class Collate : int {
  stack,  ///< Into one tensor. They must have one length and size.
  pad,    ///< Into one tensor, with zeros after, below and to the right of the smaller ones.
  list,   ///< Each sample has its own tensor, in which its views are padded.
};

/// A size of frames.
struct Bucket {
  int width = 0;
  int height = 0;

  bool operator==(const Bucket&) const = default;
};

/// What becomes of a video that is shorter than a clip.
enum class ShortVideo : int {
  repeat,  ///< Its last frame fills the clip.
  loop,    ///< It starts again.
  skip,    ///< It gives no windows; in other sampling, another clip takes its place.
  error,   ///< It counts as a bad file.
};

/// What becomes of the clips that do not fill a shard's last batch.
enum class LastBatch : int {
  partial,  ///< A smaller batch.
  drop,
  fill,    ///< The shard's first clips come again, as padding.
  repeat,  ///< Its last clip comes again, as padding.
};

enum class Sharding : int {
  mixed,     ///< Clips are shuffled, then cut into shards. All ranks need the same seed.
  fixed,     ///< They are cut, then shuffled within each shard.
  rotating,  ///< The same, and each rank moves on to the next shard with each epoch.
};

/// One clip of the caller's choice: frame numbers, or seconds from the first frame.
struct ClipRequest {
  std::int64_t file = 0;  ///< An index into Loader::files().
  std::vector<std::int64_t> frames{};
  std::vector<double> times{};
  std::string path{};  ///< Replaces `file`. It is added to the files if it is not among them.
};

/// docs/loading.md has the full meaning.
struct LoaderOptions {
  /// Videos, folders, tar files and their members, or lists, as in docs/inputs.md.
  std::vector<std::string> inputs{};
  std::vector<std::int64_t> labels{};  ///< One for each input, or none.
  bool list_in_frames = false;         ///< A list's start and end are frames, not seconds.
  std::string index_cache{};           ///< A folder that keeps indexes for later runs.
  FrameOptions frames{};

  Sampling sampling = Sampling::windows;
  std::int64_t sequence_length = 1;  ///< 0 takes a whole video as one clip.
  std::int64_t stride = 1;           ///< Between a clip's frames.
  std::int64_t step = 0;             ///< Between windows; 0 is length × stride.
  double fps = 0;  ///< If set, stride and step count steps of 1/fps seconds, not frames.
  std::int64_t clips_per_video = 1;
  ShortVideo short_video = ShortVideo::repeat;
  std::vector<ClipRequest> clips{};  ///< If given, these clips are loaded, and nothing is sampled.

  std::int64_t batch_size = 1;
  bool shuffle = false;
  std::uint64_t seed = 0;
  std::optional<int> shard{};  ///< Without these two, choose_shard() decides.
  std::optional<int> shards{};
  Sharding sharding = Sharding::mixed;
  LastBatch last_batch = LastBatch::partial;
  bool skip_errors = false;  ///< Replace the clips of bad files, and list those in the stats.

  int prefetch = 2;              ///< Batches to prefetch; more if the decoders would be idle.
  std::size_t memory_bytes = 0;  ///< A limit on the memory of prefetched batches, if not 0.

  /// The names of the labels, in the order of their numbers. Without them, those found are sorted.
  std::vector<std::string> classes{};
  /// What relative names are relative to. Empty means the present working folder.
  std::string working_folder{};
  /// With fixed or rotating sharding, shuffles the clips once before they are split into shards, as
  /// DALI does. That shuffle is the same for every seed.
  bool mix_once = false;

  SampleFunction sample_function{};  ///< For Sampling::function.
  /// If not 0, a whole video or a function's clip that is longer is thinned out evenly to this.
  std::int64_t max_frames = 0;
  TimeLookup lookup{};  ///< For steps of `fps`, the times of `clips`, and cameras.
  std::optional<Views> views{};
  Collate collate = Collate::stack;
  /// Each video is resized and cropped to the one nearest to its aspect ratio, and all shards take
  /// each batch from the same one. All files are indexed at the start, to sort them.
  std::vector<Bucket> buckets{};
  /// The operations of each of the table's cameras, in place of `frames.ops`; or none.
  std::map<std::string, std::string> camera_ops{};

  /// The samples, in place of `inputs`; `labels` then has one for each row. It must not change.
  std::shared_ptr<const Table> table{};
  /// One for each input or else for each video that they hold, or none. A table has its own.
  std::vector<double> weights{};
  std::optional<AudioOptions> audio{};  ///< Gives each clip its sound, as docs/sound.md tells.
  double audio_duration = 0;            ///< If not 0, that sound has this many seconds.
  /// Under which the rows of a list or table may name URLs.
  std::vector<std::string> url_prefixes{};
};

}  // namespace reelfeed
