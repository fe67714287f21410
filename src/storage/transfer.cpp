#include "storage/transfer.hpp"

#include <fmt/core.h>

#include "core/arithmetic.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {

void Transfer::start(StagingRing& ring) {
  handle_ = request_.job->file->handle(request_.job->direct);
  start_in_place();
  bool fits = request_.job->gpu == kHost;
  if (direct()) {
    needed_ += from_ % handle_.alignment;
    from_ -= from_ % handle_.alignment;
    length_ = round_up(needed_, handle_.alignment);
    fits = fits && length_ == request_.size &&
           reinterpret_cast<std::uintptr_t>(buffer_) % handle_.memory_alignment == 0;
  }
  if (ring.port()) ring.expect(length_, request_.most_held_bytes);
  if (!fits) buffer_ = lease_.emplace(ring, length_).data();
  aim();
}

void Transfer::start_in_place() {
  buffer_ = request_.out();
  from_ = request_.job->file->base() + request_.offset;
  length_ = needed_;
  aim();
}

void Transfer::advance(std::int64_t result) {
  try {
    take_result(result);
  } catch (const Error&) {
    fail(std::current_exception());
  }
  aim();
}

std::span<const std::uint8_t> Transfer::staged() const {
  if (!lease_ || error_) return {};
  return {buffer_ + needed_ - request_.size, static_cast<std::size_t>(request_.size)};
}

void Transfer::aim() { into_ = {buffer_ + got_, static_cast<std::size_t>(length_ - got_)}; }

void Transfer::take_result(std::int64_t result) {
  SourceFile& file = *request_.job->file;
  const std::int64_t place = std::max(offset() - file.base(), request_.offset);
  if (result == -EINTR || result == -EAGAIN) return;
  if (direct() && (result == -EINVAL || result == -EFAULT || result == -ENOMEM)) {
    file.forbid_direct();
    handle_ = file.handle(false);
    return;
  }
  if (result < 0) {
    const auto cause = std::generic_category().message(static_cast<int>(-result));
    throw InputError(file.name(), fmt::format("{} at byte {}", cause, place));
  }
  if (result == 0) {
    throw InputError(file.name(), fmt::format("the file is cut short: it has no byte {}", place));
  }
  // Before Linux 6.5, a fork during a direct read could leave the child with the pages being
  // filled.
  if (direct() && !lease_ && watch_.forked()) {
    watch_ = {};
    return;
  }
  got_ += result;
  if (!over() && direct() && got_ % handle_.alignment != 0) handle_ = file.handle(false);
}

}  // namespace reelfeed
