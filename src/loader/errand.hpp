#pragma once
#include "engine/backend.hpp"
#include "loader/order.hpp"

namespace reelfeed {

/// Enough frames to hide the cost of opening a file and a codec.
inline constexpr std::int64_t kFramesPerErrand = 24;

/// One frame of one clip of an order. It is settled exactly once, and then has no order.
struct WantedFrame {
  std::int64_t frame = 0;
  std::shared_ptr<Order> order;
  std::size_t slot = 0;
  std::int64_t place = 0;

  void write(Lane& lane, const TensorFormat& format, const Frame& decoded) const;
  void settle(const std::exception_ptr& failure = nullptr);
};

/// One decoder's pass over a part of a video, for all the clips that need frames of it.
struct Errand {
  std::shared_ptr<Customer> customer;
  std::shared_ptr<Pulse> pulse;
  std::shared_ptr<const Index> index{};
  std::vector<WantedFrame> wants{};  ///< Ascending by frame.
  int threads = 1;                   ///< For libavcodec.
  bool scattered = false;  ///< Its batch decodes at least twice as many frames as it keeps.

  /// From the start to the last that is wanted.
  std::int64_t frames() const { return wants.back().frame - start() + 1; }
  /// About how many pixels have to be decoded.
  double cost() const;
  /// The frame at which decoding starts.
  std::int64_t start() const;
};

/// The last frame, up to this one, at which a decoder can start.
std::int64_t start_frame(const Index& index, std::int64_t frame);

std::vector<WantedFrame> wants_of(const std::shared_ptr<Order>& order, std::size_t slot);

/// Shares out wants of any videos among errands like `pattern`. Each takes whole groups of
/// pictures: one, or as many short ones as keep `workers` busy.
std::vector<Errand> make_errands(const Errand& pattern, std::vector<WantedFrame> wants,
                                 int workers);

/// Settles all of an errand's wants. A clip fails only if it fails when decoded alone, so that
/// does not depend on the clips beside it. `lane` is taken from the back end if it is empty.
void do_errand(Errand& errand, Backend& backend, Pool<Lane>::Lease& lane, bool on_device) noexcept;

}  // namespace reelfeed
