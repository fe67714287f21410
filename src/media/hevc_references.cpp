#include "media/hevc_references.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <utility>

#include "media/sps.hpp"

namespace reelfeed {
namespace {

/// No reference picture set is larger.
constexpr std::int64_t kLargestRps = 32;

// 7.3.4.
void skip_hevc_scaling_lists(NalReader& in) {
  for (int size = 0; size < 4; ++size) {
    for (int list = 0; list < (size == 3 ? 2 : 6); ++list) {
      in.skip_numbers(!in.flag() ? 1 : size == 0 ? 16 : size == 1 ? 64 : 65);
    }
  }
}

std::int64_t read_rps_count(NalReader& in) { return std::min(in.number(), kLargestRps); }

/// One of a list that is not empty, by an index of as many bits as that takes.
template <typename T>
const T& read_choice(NalReader& in, const std::vector<T>& list) {
  return list[in.bits(static_cast<int>(std::bit_width(list.size() - 1))) % list.size()];
}

}  // namespace

bool HevcReferences::lacks_reference(Bytes unit) {
  NalReader in(unit);
  in.skip(1);
  const int type = static_cast<int>(in.bits(6));  // Table 7-1.
  const bool base_layer = in.bits(6) == 0;
  const std::int64_t sub_layer = in.bits(3) - 1;
  if (!base_layer || sub_layer < 0) return false;
  if (type == 33) read_sps(unit);
  if (type == 34) {  // 7.3.2.3.1.
    const std::int64_t id = in.number();
    Pps set{.sps_id = in.number()};
    in.skip(1);
    set.output_flag = in.flag();
    set.skipped_bits = static_cast<int>(in.bits(3));
    if (in.good() && id < 64) pps_by_id_[id] = set;
  }
  if (type == 36 || type == 37) restarts_ = true;
  const bool slice = type <= 9 || (type >= 16 && type <= 21);
  return slice && in.flag() && begin_picture(in, type, sub_layer == 0);
}

// 7.3.2.2.1.
void HevcReferences::read_sps(Bytes unit) {
  NalReader in(unit);
  const auto start = read_hevc_sps(in);
  if (!start || start->id > 15) return;
  Sequence sequence;
  sequence.separate_planes = start->separate_planes;
  in.skip_numbers(2);  // Bit depths.
  sequence.order_bits = static_cast<int>(std::min<std::int64_t>(in.number(), 12)) + 4;
  in.skip_numbers(3 * (in.flag() ? start->sub_layers : 1));  // Buffering.
  in.skip_numbers(6);                                        // Block sizes.
  if (const bool scales = in.flag(); scales && in.flag()) skip_hevc_scaling_lists(in);
  in.skip(2);
  if (in.flag()) {  // PCM.
    in.skip(8);
    in.skip_numbers(2);
    in.skip(1);
  }
  for (auto count = std::min<std::int64_t>(in.number(), 64); count > 0; --count) {
    sequence.short_term.push_back(read_short_term_set(in, sequence.short_term, false));
  }
  if (in.flag()) {
    for (Entry& entry : sequence.long_term.emplace(read_rps_count(in))) {
      entry = {in.bits(sequence.order_bits), in.flag()};
    }
  }
  if (in.good()) sps_by_id_[start->id] = std::move(sequence);
}

// 7.3.7 and 7.4.8. Earlier pictures come first, and the nearest first on each side.
HevcReferences::Set HevcReferences::read_short_term_set(NalReader& in,
                                                        const std::vector<Set>& earlier,
                                                        bool in_slice) {
  Set set;
  if (earlier.empty() || !in.flag()) {
    const std::array counts{read_rps_count(in), read_rps_count(in)};
    for (const int side : {0, 1}) {
      for (std::int64_t i = 0, distance = 0; i < counts[side]; ++i) {
        distance += in.number() + 1;
        set.push_back({side == 0 ? -distance : distance, in.flag()});
      }
    }
    return set;
  }
  const std::size_t back = in_slice ? in.number() % earlier.size() : 0;
  Set model = earlier[earlier.size() - 1 - back];
  model.emplace_back();  // The picture that had that set.
  const int sign = in.flag() ? -1 : 1;
  const std::int64_t shift = sign * (in.number() + 1);
  for (const Entry& entry : model) {
    const bool used = in.flag();
    if ((used || in.flag()) && entry.order + shift != 0) set.push_back({entry.order + shift, used});
  }
  std::ranges::sort(set, {},
                    [](const Entry& e) { return std::pair(e.order > 0, std::abs(e.order)); });
  return set;
}

// 7.3.6.1 and 7.4.7.1.
HevcReferences::Set HevcReferences::read_references(NalReader& in, const Sequence& sequence,
                                                    std::int64_t order) {
  Set set = in.flag() && !sequence.short_term.empty()
                ? read_choice(in, sequence.short_term)
                : read_short_term_set(in, sequence.short_term, true);
  for (Entry& entry : set) entry.order += order;
  if (!sequence.long_term) return set;

  const std::int64_t period = std::int64_t{1} << sequence.order_bits;
  const std::int64_t chosen = sequence.long_term->empty() ? 0 : read_rps_count(in);
  const std::int64_t count = chosen + read_rps_count(in);
  for (std::int64_t i = 0, periods = 0; i < count; ++i) {
    Entry entry = i < chosen ? read_choice(in, *sequence.long_term)
                             : Entry{in.bits(sequence.order_bits), in.flag()};
    if (i == chosen) periods = 0;
    if (in.flag()) {
      periods += in.number();
      entry.order += (order & -period) - periods * period;
    } else {
      entry.mask = period - 1;
    }
    set.push_back(entry);
  }
  return set;
}

bool HevcReferences::begin_picture(NalReader& in, int type, bool lowest_layer) {
  const bool random_access = type >= 16;
  const bool idr = type == 19 || type == 20;
  if (random_access) in.skip(1);
  // The decoder reports a slice that cannot be read.
  const auto found = pps_by_id_.find(in.number());
  if (found == pps_by_id_.end()) return false;
  const Pps& set = found->second;
  if (!sps_by_id_.contains(set.sps_id)) return false;
  const Sequence& sequence = sps_by_id_.at(set.sps_id);
  const bool starts_anew = random_access && (std::exchange(restarts_, false) || type != 21);
  // RASL pictures after an IDR or a trailing picture belong to a CRA picture that is lost.
  if (random_access || type <= 5) skips_leading_ = starts_anew && !idr;
  if (skips_leading_ && (type == 8 || type == 9)) return false;  // Decoders leave these out.
  in.skip(set.skipped_bits);
  in.number();
  in.skip((set.output_flag ? 1 : 0) + (sequence.separate_planes ? 2 : 0));

  // 8.3.1: the POC is the one nearest to the last that has these low bits.
  std::int64_t order = idr ? 0 : in.bits(sequence.order_bits);
  if (starts_anew) {
    held_.clear();
  } else {
    const std::int64_t half = std::int64_t{1} << (sequence.order_bits - 1);
    order = last_order_ + half - ((last_order_ + half - order) & (2 * half - 1));
  }
  const Set references = idr ? Set() : read_references(in, sequence, order);
  if (!in.good()) return false;
  if (lowest_layer && (random_access || (type <= 5 && type % 2 == 1))) last_order_ = order;

  std::vector<std::int64_t> kept{order};
  bool lacks = false;
  for (const Entry& entry : references) {
    const auto picture =
        std::ranges::find(held_, entry.order, [&](std::int64_t held) { return held & entry.mask; });
    if (picture != held_.end()) kept.push_back(*picture);
    lacks |= picture == held_.end() && entry.used && !random_access;
  }
  held_ = std::move(kept);
  return lacks;
}

}  // namespace reelfeed
