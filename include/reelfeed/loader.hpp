#pragma once
#include <map>
#include <memory>
#include <span>

#include "reelfeed/loader_options.hpp"
#include "reelfeed/shard.hpp"
#include "reelfeed/table.hpp"

namespace reelfeed {

/// What one camera gives to a batch. The fields are those of Batch. The first three have one tensor
/// or, with Collate::list, one for each sample, without the axis B.
struct CameraBatch {
  std::string name{};  ///< Empty if the samples have no cameras.
  std::vector<Tensor> frames{};
  std::vector<Tensor> frame_index{};
  std::vector<Tensor> timestamps{};
  Tensor transform{};
  Tensor sizes{};
};

/// B samples, each a clip of T frames. With views, an axis V follows B in all that describes clips.
/// All but `frames` is in host memory.
struct Batch {
  Tensor frames;             ///< B, then the layout.
  Tensor labels;             ///< int64, B; -1 where there is none.
  Tensor file_index;         ///< int64, B: indices into Loader::files().
  Tensor frame_index;        ///< int64, B × T; -1 for padding.
  Tensor timestamps;         ///< float64, B × T: seconds from the video's first frame.
  Tensor clip_index;         ///< int64, B: below Loader::clips(); with `clips`, indices into that.
  Tensor replaced;           ///< uint8, B: 1 for a clip that stands in for a bad or short one.
  std::int64_t padding = 0;  ///< How many clips at the end are repeats that only fill the batch.
  /// float32, B × 3 × 3: takes (x, y, 1) from the upright video to the clip, in pixels from the top
  /// left corner.
  Tensor transform{};
  Tensor lengths{};  ///< int64, B: the frames of each clip. Empty with Collate::stack.
  Tensor sizes{};    ///< int64, B × 2: its height and width. Empty with Collate::stack.
  /// With cameras or Collate::list, these replace `frames`, `frame_index`, `timestamps`,
  /// `transform` and `sizes`. Otherwise there are none.
  std::vector<CameraBatch> cameras{};

  // These are empty without LoaderOptions::audio. They are of the first camera.
  /// float32, B × samples, or B × channels × samples: from the clip's first frame on, and then
  /// zeros.
  Tensor audio{};
  std::vector<Tensor> audio_list{};  ///< Replaces that with Collate::list: one for each sample.
  Tensor audio_lengths{};            ///< int64, B: the samples of each clip without those zeros.
  Tensor has_audio{};  ///< uint8, B, also with views: 0 for a video without sound, which is silent.
};

struct LoaderStats {
  std::int64_t batches = 0;
  std::int64_t frames = 0;
  /// Since the first batch: the time spent in next(), and the time between its calls. Waiting for
  /// memory that the caller's kernels still use counts as working time.
  double waiting_seconds = 0;
  double working_seconds = 0;
  std::int64_t batches_ahead = 0;                  ///< Ready or being decoded.
  std::map<std::string, std::int64_t> decoders{};  ///< Frames by "nvdec" and "cpu".
  std::vector<std::string> notes{};                ///< Why the CPU works in place of a GPU.
  std::vector<std::string> skipped{};              ///< One error for each file that had any.
  /// The decoded pictures behind `frames`. Views and clips that overlap share them.
  std::int64_t pictures = 0;
  std::int64_t decoded_pictures = 0;  ///< Those, and all others that had to be decoded for them.
  double pictures_per_clip = 0;       ///< `decoded_pictures`, for an average clip.
  /// The `reelfeed pack` command for these videos. It is empty if that would gain little.
  std::string pack_command{};
  /// The part of `waiting_seconds` in which a planned clip's index or packets had yet to arrive.
  double network_seconds = 0;
};

/// Batches of clips from many videos, prefetched by all of a device's decoders.
///
/// The options and the epoch fix the clips, their order and their random operations, whatever the
/// device and the number of threads. Failures throw a subclass of Error. Threads: concurrent calls
/// run one after another. Loaders share their device's decoders and memory budget.
class Loader {
 public:
  explicit Loader(LoaderOptions options, const Poll& poll = {});
  Loader(Loader&&) noexcept;
  Loader& operator=(Loader&&) noexcept;
  ~Loader();

  std::vector<std::string> files() const;
  /// For a batch's `file_index`. It reads the samples' sidecars, and so may throw InputError.
  std::vector<SampleRecord> records(std::span<const std::int64_t> files,
                                    const Poll& poll = {}) const;
  /// The names of the labels, where they came from folders or were words in a list.
  const std::vector<std::string>& classes() const;
  /// Where its frames are: Tensor::kHost, or the number of a GPU.
  int device() const;
  /// The number of clips in an epoch, over all shards.
  std::int64_t clips() const;
  /// The number of batches in this epoch. It is the same on every shard.
  std::int64_t batches() const;
  /// That of a whole epoch. It differs where an epoch goes on with other shards or batch size.
  std::int64_t epoch_batches() const;

  /// Returns the next batch. At the end of each epoch, one call returns nothing. A batch that fails
  /// is skipped, so the call after the error returns the following batch.
  std::optional<Batch> next(const Poll& poll = {});
  /// Starts prefetching, which the first next() would otherwise do.
  void start();
  /// Drops the prefetched batches and their memory. next() goes on from the same position.
  void stop();

  std::int64_t epoch() const;
  /// Goes to the start of an epoch. If a state was just restored that was saved within that epoch,
  /// or after its last batch, only the batches that were still to come follow.
  void set_epoch(std::int64_t epoch);
  /// Takes another shard from here on, for a program that learns its rank late.
  void set_shard(int shard, int shards);
  /// Passes over `skip` batches, and then gives every `step`-th until this epoch ends, so that
  /// several processes can take turns at one shard's batches.
  void interleave(std::int64_t skip, std::int64_t step);
  /// The position of the next batch, as JSON. It is the same on every shard.
  std::string state() const;
  /// Goes to a saved position, with any number of shards. A state saved after an epoch's last batch
  /// leads to the next epoch. Throws UsageError if the state is of other clips.
  void restore(const std::string& state);

  LoaderStats stats() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace reelfeed
