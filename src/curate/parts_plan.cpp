#include "curate/parts_plan.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "io/folder.hpp"
#include "scenes/small_frames.hpp"

namespace reelfeed {

PartsPlan::PartsPlan(const Settings& settings, std::span<const Source> sources)
    : settings_(settings), sources_(sources), folder_(settings, sources) {
  const OutputSpec& output = settings.output;
  if (output.names_sources() || !needs_own_names(settings, sources)) return;
  throw UsageError(
      fmt::format("{} is one file, but there are several inputs; for one each, use -o '{}'",
                  settings.options.output,
                  (output.folder / "{path}").string() +
                      std::filesystem::path(output.name).extension().string()));
}

void PartsPlan::begin(SourcePlan& plan) {
  const std::vector<FrameRange> done = folder_.claim(plan);
  for (std::size_t first = 0, count = 0; first < plan.frames.size(); first += count) {
    count = share(plan, first, 0);
    const FrameRange range(plan.frames[first], plan.frames[first + count - 1]);
    if (std::ranges::binary_search(done, range) && FileStamp::of(part_at(plan, first)).size > 0)
      std::fill_n(plan.done.begin() + static_cast<std::ptrdiff_t>(first), count, true);
  }
}

std::size_t PartsPlan::share(const SourcePlan& plan, std::size_t first,
                             std::size_t /*least*/) const {
  return OutputPlan::share(plan, first, frames_per_scan_task(*plan.index->stream));
}

Address PartsPlan::address(const SourcePlan& plan, std::size_t first, std::size_t /*count*/) {
  Address address = plan.address;
  address.folder = folder_.parts();
  address.name = part_at(plan, first).filename();
  return address;
}

std::filesystem::path PartsPlan::part_at(const SourcePlan& plan, std::size_t first) const {
  return folder_.parts() / fmt::format("{}-{}.segment", plan.number, plan.frames[first]);
}

LastStep PartsPlan::last_step(const SourcePlan& plan) {
  if (plan.finished) return {};
  Parts parts;
  for (std::size_t first = 0; first < plan.frames.size(); first += share(plan, first, 0))
    parts.push_back(part_at(plan, first));
  const OutputSpec& output = settings_.output;
  return [write = assemble(plan, parts), parts, staging = folder_.staging(0),
          replace = plan.address.replace,
          path = output.folder / output.name_of(sources_[plan.number])](CancelToken& cancel) {
    StagedFile file(staging, path);
    std::vector<std::string> warnings = write(file, cancel);
    file.sync();
    file.commit(replace);
    std::error_code ignored;
    for (const auto& part : parts) std::filesystem::remove(part, ignored);
    return FinishedVideo{Fingerprint::of(path), std::move(warnings)};
  };
}

void write_at(StagedFile& file, std::int64_t offset, Bytes bytes) {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(file.fd(), bytes.data(), bytes.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0)
      fail_to_write(file.destination(), errno_text(), errno == ENOSPC || errno == EDQUOT);
    bytes = bytes.subspan(count);
    offset += count;
  }
}

}  // namespace reelfeed
