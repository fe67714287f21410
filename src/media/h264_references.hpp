#pragma once
#include <array>
#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "media/sps.hpp"

namespace reelfeed {

/// Keeps the list of H.264 reference frames as a decoder does (8.2.5), from slice headers alone.
class H264References {
 public:
  /// Takes the next NAL unit, which is not empty. Returns whether it is a slice that predicts from
  /// a missing picture. `recovers` is true if its picture has an exact recovery point.
  bool lacks_reference(Bytes unit, bool recovers);

 private:
  /// A set of fields, as bits.
  enum Fields { kTop = 1, kBottom = 2, kFrame = 3 };

  struct Pps {
    std::int64_t sps_id = 0;
    bool bottom_order = false;
    std::array<std::int64_t, 2> list_sizes{};
    bool weighted_p = false;
    bool weighted_b = false;
    bool redundancy = false;
  };

  /// A command that modifies a reference list, or a memory management control operation.
  struct Command {
    std::int64_t code = 0;
    std::int64_t value = 0;
    std::int64_t long_term_index = 0;
  };

  struct Slice {
    Sps sequence;
    bool idr = false;
    bool reference = false;
    int lists = 0;  ///< 1 for a P slice, and 2 for a B slice.
    std::int64_t frame_num = 0;
    int fields = kFrame;
    std::int64_t order = 0;
    std::array<std::int64_t, 2> list_sizes{};
    std::array<std::vector<Command>, 2> modifications;
    std::optional<std::vector<Command>> marking;  ///< Nothing stands for the sliding window.
    bool second_field = false;

    /// CurrPicNum.
    std::int64_t number() const { return fields == kFrame ? frame_num : 2 * frame_num + 1; }
    /// Wraps a picture number around.
    std::int64_t wrapped(std::int64_t picture) const;
    /// The frame_num or long-term index, and the fields, that a picture number stands for.
    std::pair<std::int64_t, int> named(std::int64_t picture) const;
  };

  struct ShortTerm {
    std::int64_t frame_num = 0;
    int fields = kFrame;
    bool exists = true;  ///< Else it fills a gap in frame_num.
    std::int64_t order = 0;
  };

  void read_pps(Bytes unit);
  std::optional<Slice> read_slice(Bytes unit) const;
  void begin_picture(Slice& slice, bool recovers);
  void mark(Slice& picture);
  void slide_window(const Sps& sequence);
  void forget(bool completely);
  bool has_gaps() const;
  bool names_missing_picture(const Slice& slice, int list) const;
  bool defaults_to_missing_picture(const Slice& slice, int list) const;

  std::map<std::int64_t, Sps> sps_by_id_;
  std::map<std::int64_t, Pps> pps_by_id_;
  std::optional<Slice> picture_;      ///< The first slice of the latest picture.
  std::deque<ShortTerm> short_term_;  ///< The latest comes first.
  std::map<std::int64_t, int> long_term_;
  std::int64_t last_frame_num_ = 0;  ///< PrevRefFrameNum.
  /// After a start at a picture other than an IDR, the DPB may hold frames that we never saw.
  bool incomplete_ = true;
  bool broken_link_ = false;  ///< The leading pictures of this open GOP have lost their references.
};

}  // namespace reelfeed
