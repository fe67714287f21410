#pragma once
#include <map>
#include <optional>
#include <vector>

#include "media/nal_reader.hpp"

namespace reelfeed {

/// Keeps the set of HEVC reference pictures as a decoder does (8.3.2), from slice headers alone.
class HevcReferences {
 public:
  /// Takes the next NAL unit. Returns whether it begins a picture that may predict from a missing
  /// one.
  bool lacks_reference(Bytes unit);

 private:
  /// An entry of a reference picture set (RPS).
  struct Entry {
    std::int64_t order = 0;  ///< Its POC. In a short-term set, relative to the current picture's.
    bool used = false;       ///< By the current picture, and not only by later ones.
    std::int64_t mask = -1;  ///< The bits of the POC that are stated.
  };
  using Set = std::vector<Entry>;

  struct Sequence {
    bool separate_planes = false;
    int order_bits = 0;
    std::vector<Set> short_term;
    std::optional<Set> long_term;
  };

  struct Pps {
    std::int64_t sps_id = 0;
    int skipped_bits = 0;  ///< Before the slice type.
    bool output_flag = false;
  };

  void read_sps(Bytes unit);
  static Set read_short_term_set(NalReader& in, const std::vector<Set>& earlier, bool in_slice);
  static Set read_references(NalReader& in, const Sequence& sequence, std::int64_t order);
  bool begin_picture(NalReader& in, int type, bool lowest_layer);

  std::map<std::int64_t, Sequence> sps_by_id_;
  std::map<std::int64_t, Pps> pps_by_id_;
  std::vector<std::int64_t> held_;  ///< By POC.
  std::int64_t last_order_ = 0;     ///< Of prevTid0Pic.
  bool restarts_ = true;            ///< At the next random access point.
  bool skips_leading_ = false;      ///< The RASL pictures that come next cannot be decoded.
};

}  // namespace reelfeed
