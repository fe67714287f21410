#pragma once
#include "loader/sample.hpp"
#include "reelfeed/loader.hpp"

namespace reelfeed {

/// Throws a UsageError that names both videos unless the clips can be stacked.
void require_same_shape(const Clip& first, const Clip& other);

/// A tensor on the host, outside the BlockPool, since callers may keep millions of them.
Tensor small_tensor(std::vector<std::int64_t> shape, DType dtype);

/// Where the clips of a batch lie in one block of memory. It holds a tensor for each camera or,
/// with Collate::list, for each camera and sample.
class BatchLayout {
 public:
  BatchLayout() = default;
  /// `clips` are those of whole samples, one after another. `format` must outlive it. Throws
  /// UsageError if they cannot be put together as `collate` says.
  BatchLayout(std::span<const Clip> clips, SampleShape shape, Collate collate,
              const TensorFormat& format);

  std::size_t samples() const { return regions_.size() / shape_.clips(); }
  std::size_t bytes() const { return bytes_; }
  /// Whether all clips are sure to have one length and size.
  bool is_uniform() const { return collate_ == Collate::stack && shape_.cameras == 1; }

  /// Zeroes the padding in `memory`, a tensor of bytes(), and readies the clips to be decoded
  /// there.
  std::shared_ptr<PendingBatch> make_pending(Tensor memory, std::vector<Clip> clips) const;
  /// Takes the memory of a finished batch, and sets the fields that describe clips.
  Batch collate(PendingBatch& pending, const std::vector<std::string>& cameras) const;

 private:
  /// One tensor of frames: all views of one camera in consecutive samples.
  struct Group {
    std::size_t camera = 0;
    std::size_t first_sample = 0;
    std::size_t samples = 0;
  };

  void add(const Group& group, std::span<const Clip> clips);
  std::vector<std::size_t> slots(const Group& group) const;
  std::size_t bytes_of(const ClipRegion& region) const;
  /// The axes that count clips, and then `rest`.
  std::vector<std::int64_t> axes(bool has_batch_axis, std::vector<std::int64_t> rest) const;
  void describe_frames(const Group& group, const PendingBatch& pending, CameraBatch& camera) const;
  void describe_clips(std::size_t number, const PendingBatch& pending, CameraBatch& camera) const;

  SampleShape shape_;
  Collate collate_ = Collate::stack;
  const TensorFormat* format_ = nullptr;
  std::vector<Group> groups_;
  std::vector<ClipRegion> regions_;  ///< By slot.
  std::size_t bytes_ = 0;
};

}  // namespace reelfeed
