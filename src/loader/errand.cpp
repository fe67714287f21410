#include "loader/errand.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "decode/cpu_decoder.hpp"
#include "plan/spans.hpp"

namespace reelfeed {
namespace {

std::vector<std::int64_t> frames_of(std::span<const WantedFrame> wants) {
  std::vector<std::int64_t> frames;
  for (const WantedFrame& want : wants) {
    if (frames.empty() || frames.back() != want.frame) frames.push_back(want.frame);
  }
  return frames;
}

class ErrandRun {
 public:
  ErrandRun(const Errand& errand, Lane& lane) : errand_(errand), lane_(lane) {}

  /// Settles what it can, and removes that from `wants`. Throws what stops it.
  void pass(std::vector<WantedFrame>& wants, bool on_device, int threads) {
    try {
      decode(wants, on_device, threads);
    } catch (const InputError&) {
      confirm(wants);
      std::erase_if(wants, [](const WantedFrame& want) { return !want.order; });
      throw;
    }
    confirm(wants);
    wants.clear();
  }

 private:
  void decode(std::vector<WantedFrame>& wants, bool on_device, int threads) {
    Customer& customer = *errand_.customer;
    CpuDecoder cpu(threads);
    Decoder& decoder = on_device ? lane_.decoder(*errand_.index->stream) : cpu;
    written_ = confirmed_ = 0;
    for (const Span& span : make_spans(*errand_.index, frames_of(wants))) {
      decoder.decode(span, *errand_.pulse, [&](const Frame& frame, std::size_t i) {
        const std::size_t before = written_;
        for (; written_ < wants.size() && wants[written_].frame == span.frames[i]; ++written_) {
          wants[written_].write(lane_, customer.format, frame);
        }
        (frame.on_device ? customer.nvdec_frames : customer.cpu_frames) += written_ - before;
        // A batch that this errand is done with need not wait for the rest of it.
        if (written_ < wants.size() && wants[written_].order != wants[before].order) confirm(wants);
      });
    }
  }

  void confirm(std::vector<WantedFrame>& wants) {
    if (confirmed_ < written_) lane_.wait();
    while (confirmed_ < written_) wants[confirmed_++].settle();
  }

  const Errand& errand_;
  Lane& lane_;
  std::size_t written_ = 0;
  std::size_t confirmed_ = 0;
};

void fail_all(std::vector<WantedFrame>& wants) {
  for (WantedFrame& want : wants) {
    if (want.order) want.settle(std::current_exception());
  }
}

/// Only the CPU can tell whether NVDEC gave up on a good stream.
void pass_or_fall_back(Errand& errand, Lane& lane, std::vector<WantedFrame>& wants,
                       bool on_device) {
  try {
    ErrandRun(errand, lane).pass(wants, on_device, errand.threads);
  } catch (const DecoderGaveUp& error) {
    if (!on_device) throw;
    errand.customer->note(std::string("NVDEC gave up: ") + error.what());
    ErrandRun(errand, lane).pass(wants, false, 1);
  }
}

void retry_each_clip(Errand& errand, Lane& lane, bool on_device) {
  std::map<std::pair<Order*, std::size_t>, std::vector<WantedFrame>> clips;
  for (const WantedFrame& want : errand.wants) clips[{want.order.get(), want.slot}].push_back(want);
  errand.wants.clear();
  for (auto& [clip, wants] : clips) {
    try {
      pass_or_fall_back(errand, lane, wants, on_device);
    } catch (...) {
      lane.drain();
      fail_all(wants);
    }
  }
}

}  // namespace

std::int64_t start_frame(const Index& index, std::int64_t frame) {
  return std::prev(std::ranges::upper_bound(index.starts, frame, {}, &Start::frame))->frame;
}

void WantedFrame::write(Lane& lane, const TensorFormat& format, const Frame& decoded) const {
  const Clip& clip = order->clip(slot);
  try {
    lane.to_planes(format.retagged(decoded), clip.recipe, order->planes(format, slot, place));
  } catch (const UsageError& error) {  // An operation does not fit a frame of another size.
    throw InputError(clip.index->stream->path,
                     "frame " + std::to_string(frame) + ": " + error.what());
  }
}

void WantedFrame::settle(const std::exception_ptr& failure) {
  std::exchange(order, nullptr)->settle(slot, failure);
}

double Errand::cost() const {
  return static_cast<double>(frames() * index->stream->format.size.area());
}

std::int64_t Errand::start() const { return start_frame(*index, wants.front().frame); }

std::vector<WantedFrame> wants_of(const std::shared_ptr<Order>& order, std::size_t slot) {
  std::vector<WantedFrame> wants;
  for (const std::int64_t frame : order->clip(slot).frames) {
    wants.push_back({frame, order, slot, std::ssize(wants)});
  }
  return wants;
}

std::vector<Errand> make_errands(const Errand& pattern, std::vector<WantedFrame> wants,
                                 int workers) {
  const std::int64_t least = std::min(std::ssize(wants) / (2 * workers), kFramesPerErrand);
  std::vector<std::vector<WantedFrame>> videos;
  std::map<const Index*, std::size_t> places;
  for (WantedFrame& want : wants) {
    const auto [found, added] =
        places.try_emplace(want.order->clip(want.slot).index.get(), videos.size());
    if (added) videos.emplace_back();
    videos[found->second].push_back(std::move(want));
  }
  std::vector<Errand> errands;
  for (std::vector<WantedFrame>& video : videos) {
    std::ranges::stable_sort(video, {}, &WantedFrame::frame);
    const auto index = video[0].order->clip(video[0].slot).index;
    const std::size_t first = errands.size();
    for (WantedFrame& want : video) {
      const std::int64_t start = start_frame(*index, want.frame);
      const Errand* last = errands.size() > first ? &errands.back() : nullptr;
      if (!last || (start > last->wants.back().frame && start - last->start() >= least)) {
        errands.push_back(pattern);
        errands.back().index = index;
      }
      errands.back().wants.push_back(std::move(want));
    }
  }
  return errands;
}

void do_errand(Errand& errand, Backend& backend, Pool<Lane>::Lease& lane, bool on_device) noexcept {
  try {
    errand.pulse->check();
    if (!lane) lane = backend.lane();
    try {
      pass_or_fall_back(errand, *lane, errand.wants, on_device);
    } catch (const InputError&) {
      retry_each_clip(errand, *lane, on_device);
    }
  } catch (...) {
    if (lane) lane->drain();
    fail_all(errand.wants);
  }
}

}  // namespace reelfeed
