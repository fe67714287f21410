#include "media/h264_references.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "media/nal_reader.hpp"

namespace reelfeed {
namespace {

/// No list of references is longer, counted in fields.
constexpr std::int64_t kLongestH264List = 32;

// 7.3.3.2.
void skip_weight_table(NalReader& in, std::int64_t entries, bool chroma) {
  in.skip_numbers(chroma ? 2 : 1);
  while (entries-- > 0) {
    if (in.flag()) in.skip_numbers(2);
    if (chroma && in.flag()) in.skip_numbers(4);
  }
}

}  // namespace

std::int64_t H264References::Slice::wrapped(std::int64_t picture) const {
  return picture & ((std::int64_t{fields == kFrame ? 1 : 2} << sequence.frame_num_bits) - 1);
}

std::pair<std::int64_t, int> H264References::Slice::named(std::int64_t picture) const {
  if (fields == kFrame) return {picture, kFrame};
  return {picture / 2, picture % 2 != 0 ? fields : fields ^ kFrame};
}

bool H264References::lacks_reference(Bytes unit, bool recovers) {
  const int type = unit[0] & 31;
  if (type == 7) {
    const auto set = read_h264_sps(unit);
    if (set && set->id < 32 && std::max(set->frame_num_bits, set->order_bits) <= 16) {
      sps_by_id_[set->id] = *set;
    }
  }
  if (type == 8) read_pps(unit);
  // The decoder reports a slice that cannot be read.
  auto slice = type == 1 || type == 5 ? read_slice(unit) : std::nullopt;
  if (!slice) return false;
  const auto identity = [](const Slice& s) {
    return std::tie(s.idr, s.reference, s.frame_num, s.fields, s.order);
  };
  if (!picture_ || identity(*picture_) != identity(*slice)) begin_picture(*slice, recovers);
  if (broken_link_ && slice->lists == 2) return true;
  for (int list = 0; list < slice->lists; ++list) {
    if (names_missing_picture(*slice, list) || defaults_to_missing_picture(*slice, list)) {
      return true;
    }
  }
  return false;
}

// 7.3.2.2.
void H264References::read_pps(Bytes unit) {
  NalReader in(unit.subspan(1));
  const std::int64_t id = in.number();
  Pps set{.sps_id = in.number()};
  in.skip(1);
  set.bottom_order = in.flag();
  if (in.number() > 0) return;  // Neither libavcodec nor NVDEC decodes slice groups.
  for (std::int64_t& size : set.list_sizes) size = in.number() + 1;
  set.weighted_p = in.flag();
  set.weighted_b = in.bits(2) == 1;
  in.skip_numbers(3);
  in.skip(2);
  set.redundancy = in.flag();
  if (in.good() && id < 256) pps_by_id_[id] = set;
}

// 7.3.3.
std::optional<H264References::Slice> H264References::read_slice(Bytes unit) const {
  NalReader in(unit.subspan(1));
  in.number();  // Its first macroblock.
  const std::int64_t type = in.number();
  const auto found = pps_by_id_.find(in.number());
  if (type > 9 || found == pps_by_id_.end()) return std::nullopt;
  const Pps& set = found->second;
  if (!sps_by_id_.contains(set.sps_id)) return std::nullopt;

  Slice slice;
  const Sps& sequence = slice.sequence = sps_by_id_.at(set.sps_id);
  slice.idr = (unit[0] & 31) == 5;
  slice.reference = (unit[0] & 0x60) != 0;
  slice.lists = std::array{1, 2, 0, 1, 0}[type % 5];
  if (sequence.separate_planes) in.skip(2);
  slice.frame_num = in.bits(static_cast<int>(sequence.frame_num_bits));
  if (sequence.fields && in.flag()) slice.fields = in.flag() ? kBottom : kTop;
  if (slice.idr) in.number();
  slice.order =
      sequence.order_deltas ? in.number() : in.bits(static_cast<int>(sequence.order_bits));
  const bool has_order = sequence.order_deltas || sequence.order_bits > 0;
  if (has_order && set.bottom_order && slice.fields == kFrame) in.number();
  if (set.redundancy && in.number() > 0) return std::nullopt;
  if (slice.lists == 2) in.skip(1);

  const bool resized = slice.lists > 0 && in.flag();
  for (int list = 0; list < slice.lists; ++list) {
    slice.list_sizes[list] = resized ? in.number() + 1 : set.list_sizes[list];
    if (slice.list_sizes[list] > kLongestH264List) return std::nullopt;
  }
  for (int list = 0; list < slice.lists; ++list) {
    if (!in.flag()) continue;
    for (std::int64_t code = 0; (code = in.number()) != 3;) {
      if (code > 3 || std::ssize(slice.modifications[list]) == kLongestH264List)
        return std::nullopt;
      slice.modifications[list].push_back({code, in.number()});
    }
  }
  if (slice.lists == 2 ? set.weighted_b : slice.lists == 1 && set.weighted_p) {
    skip_weight_table(in, slice.list_sizes[0] + slice.list_sizes[1], sequence.chroma);
  }
  if (slice.idr) {
    if (in.bits(2) & 1) slice.marking.emplace(1, Command{.code = 6});
  } else if (slice.reference && in.flag()) {
    slice.marking.emplace();
    for (std::int64_t code = 0; (code = in.number()) != 0;) {
      if (code > 6 || std::ssize(*slice.marking) > 2 * kLongestH264List) return std::nullopt;
      slice.marking->push_back(
          {code, code <= 4 ? in.number() : 0, code == 3 || code == 6 ? in.number() : 0});
    }
  }
  if (!in.good()) return std::nullopt;
  return slice;
}

void H264References::begin_picture(Slice& slice, bool recovers) {
  if (picture_) {
    if (picture_->reference) mark(*picture_);
    slice.second_field = !picture_->second_field && picture_->frame_num == slice.frame_num &&
                         (picture_->fields ^ slice.fields) == kFrame;
  }
  const bool first = !std::exchange(picture_, slice);
  if (slice.second_field) return;
  if (slice.lists < 2) broken_link_ = false;
  if (slice.idr) return forget(true);

  // 8.2.5.2: each reference frame has the next frame_num.
  const std::int64_t mask = (std::int64_t{1} << slice.sequence.frame_num_bits) - 1;
  if (!first && slice.frame_num == last_frame_num_) return;
  const std::int64_t skipped = first ? 0 : (slice.frame_num - last_frame_num_ - 1) & mask;
  last_frame_num_ = (slice.frame_num - 1) & mask;
  if (recovers && slice.lists == 0 && (skipped > 0 || has_gaps())) {
    broken_link_ = !slice.sequence.allows_gaps;
    return forget(false);
  }
  for (std::int64_t back = std::min(skipped, kLongestH264List); back > 0; --back) {
    slide_window(slice.sequence);
    short_term_.push_front({.frame_num = (slice.frame_num - back) & mask, .exists = false});
  }
}

// 8.2.5.3 and 8.2.5.4.
void H264References::mark(Slice& picture) {
  const auto completes_frame = [&] {
    return picture.second_field && !short_term_.empty() &&
           short_term_.front().frame_num == picture.frame_num;
  };
  if (!picture.marking && !completes_frame()) slide_window(picture.sequence);
  bool long_term = false;
  for (const auto [code, value, index] : picture.marking.value_or(std::vector<Command>())) {
    if (code == 1 || code == 3) {
      const auto [frame_num, fields] = picture.named(picture.wrapped(picture.number() - value - 1));
      for (ShortTerm& frame : short_term_) {
        if (frame.frame_num == frame_num) frame.fields &= ~fields;
      }
      if (code == 3) long_term_[index % kLongestH264List] |= fields;
    } else if (code == 2) {
      const auto [released, fields] = picture.named(value);
      long_term_[released] &= ~fields;
    } else if (code == 4) {
      long_term_.erase(long_term_.lower_bound(value), long_term_.end());
    } else if (code == 5) {
      forget(true);
      picture.frame_num = picture.order = 0;
    } else {
      long_term_[index % kLongestH264List] |= picture.fields;
      long_term = true;
    }
  }
  std::erase_if(short_term_, [](const ShortTerm& frame) { return frame.fields == 0; });
  std::erase_if(long_term_, [](const auto& frame) { return frame.second == 0; });
  if (completes_frame() && !long_term) {
    short_term_.front().fields |= picture.fields;
  } else if (!long_term) {
    short_term_.push_front({picture.frame_num, picture.fields, true, picture.order});
  }
  if (std::ssize(short_term_) > kLongestH264List) short_term_.pop_back();
  last_frame_num_ = picture.frame_num;
}

void H264References::slide_window(const Sps& sequence) {
  const std::int64_t room =
      std::clamp<std::int64_t>(sequence.reference_frames, 1, kLongestH264List) -
      std::ssize(long_term_);
  for (; !short_term_.empty() && std::ssize(short_term_) >= room; short_term_.pop_back()) {
    incomplete_ = false;  // Frames from before the start have left by now.
  }
}

void H264References::forget(bool completely) {
  short_term_.clear();
  long_term_.clear();
  incomplete_ = !completely;
}

bool H264References::has_gaps() const {
  return !std::ranges::all_of(short_term_, &ShortTerm::exists);
}

// 8.2.4.3: a list may be modified only with pictures that are there.
bool H264References::names_missing_picture(const Slice& slice, int list) const {
  std::int64_t number = slice.number();
  for (const Command& command : slice.modifications[list]) {
    if (command.code < 2) {
      number = slice.wrapped(number + (command.code == 0 ? -1 : 1) * (command.value + 1));
    }
    const auto [name, fields] = slice.named(command.code < 2 ? number : command.value);
    int held = 0;
    if (command.code == 2) {
      if (long_term_.contains(name)) held = long_term_.at(name);
    } else if (const auto frame = std::ranges::find(short_term_, name, &ShortTerm::frame_num);
               frame != short_term_.end()) {
      if (!frame->exists) return true;
      held = frame->fields;
    }
    if ((held & fields) != fields && !incomplete_) return true;
  }
  return false;
}

// 8.2.4.2: the rest of a list is filled by frame_num in a P slice, and by POC in a B slice.
bool H264References::defaults_to_missing_picture(const Slice& slice, int list) const {
  if (std::ssize(slice.modifications[list]) >= slice.list_sizes[list] || !has_gaps()) return false;
  if (slice.sequence.allows_gaps) {
    // Here a list may hold frames that do not exist, as long as no block predicts from them. Only
    // a B slice with no frame after it shows that one is missed.
    const std::int64_t half = (std::int64_t{1} << slice.sequence.order_bits) / 2;
    return list == 1 && half > 0 && std::ranges::none_of(short_term_, [&](const ShortTerm& frame) {
             return frame.exists && ((frame.order - slice.order) & half) == 0;
           });
  }
  const auto gap = std::ranges::find(short_term_, false, &ShortTerm::exists) - short_term_.begin();
  return slice.lists == 2 || (slice.fields == kFrame ? gap : 2 * gap - 1) < slice.list_sizes[0];
}

}  // namespace reelfeed
