#include "run/task.hpp"

namespace reelfeed {

std::int64_t Task::frames() const {
  std::int64_t count = 0;
  for (const Span& span : spans) count += std::ssize(span.frames);
  return count;
}

Fault Fault::of(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const UsageError& error) {
    return {Kind::usage, error.what()};
  } catch (const InputError& error) {
    return {Kind::input, error.what()};
  } catch (const OutputError& error) {
    return {Kind::output, error.what()};
  } catch (const DeviceError& error) {
    return {Kind::device, error.what()};
  } catch (const Cancelled& error) {
    return {Kind::cancelled, error.what()};
  } catch (const std::bad_alloc&) {
    return {Kind::other, "out of memory; lower --memory or --threads"};
  } catch (const std::exception& error) {
    return {Kind::other, error.what()};
  }
}

void Fault::raise() const {
  switch (kind) {
    case Kind::usage: throw UsageError(message);
    case Kind::input: throw InputError(message);
    case Kind::output: throw OutputError(message);
    case Kind::device: throw DeviceError(message);
    case Kind::cancelled: throw Cancelled();
    case Kind::other: break;
  }
  throw Error(message);
}

}  // namespace reelfeed
