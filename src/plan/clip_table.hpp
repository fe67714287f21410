// The numbers of a data set's clips, and which of them fill an epoch.
#pragma once
#include <cstdint>
#include <span>
#include <vector>

namespace reelfeed {

/// A row is a video, or the videos of several cameras. Its clips are numbered in the order of the
/// rows. An epoch has as many **draws** as there are clips, numbered bucket by bucket. Without
/// weights, each clip is drawn once.
class ClipTable {
 public:
  struct Drawn {
    std::int64_t clip = 0;
    std::int64_t row = 0;
    std::int64_t window = 0;  ///< Among the clips of that row.
  };

  ClipTable() = default;
  /// Takes the number of clips of each row and, unless they are empty, its weight and its bucket.
  /// Throws UsageError if no clip has a weight above 0.
  ClipTable(std::span<const std::int64_t> counts, std::span<const double> weights,
            std::span<const int> buckets);

  std::int64_t clips() const { return first_clips_.back(); }
  std::int64_t clips_of(std::int64_t row) const {
    return first_clips_[row + 1] - first_clips_[row];
  }
  /// The number of draws from each bucket, which is the same in every epoch.
  std::vector<std::int64_t> bucket_draws() const;
  int bucket_of(std::int64_t draw) const;
  /// Another draw from the bucket of `draw`, chosen by `bits`.
  std::int64_t draw_beside(std::int64_t draw, std::uint64_t bits) const;

  /// The clip of a draw. With weights, the sum of a bucket's weights is cut into one equal part for
  /// each draw, and `share`, from 0 to 1, chooses within that part. This is stratified sampling:
  /// the number of times that a row is drawn is less than 2 from its expectation.
  Drawn resolve(std::int64_t draw, double share) const;

 private:
  struct Bucket {
    std::int64_t first_draw = 0;
    std::int64_t draws = 0;
    std::vector<std::int64_t> rows{};  ///< Those that can be drawn.
    std::vector<double> sums{0};       ///< Of the weights of all clips before each of them.
  };

  void share_out_draws();

  std::vector<std::int64_t> first_clips_{0};  ///< Of each row, and then the number of clips.
  std::vector<Bucket> buckets_;               ///< Empty without weights and buckets.
};

}  // namespace reelfeed
