#include "run/output_plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "io/byte_source.hpp"
#include "plan/spans.hpp"
#include "run/custom_output.hpp"
#include "run/frame_function.hpp"
#include "run/output_folder.hpp"

namespace reelfeed {
namespace {

class RawPlan final : public OutputPlan {
 public:
  RawPlan(const Settings& settings, std::span<const Source> sources)
      : function_(settings.function) {
    refuse_inputs(std::array<std::filesystem::path, 1>{"/proc/self/fd/1"}, sources);
  }

  OutputFolder* folder() override { return nullptr; }

  void begin(SourcePlan& plan) override {
    if (function_) plan.size = function_->size_after(plan.size);
    plan.address.size = plan.size;
    if (first_size_.area() == 0) first_size_ = plan.size;
    if (plan.size != first_size_)
      plan.warning =
          "the inputs differ in size, so the raw frames do too; --ops resize=WxH evens them";
  }

  /// This is called in output order, so each task starts where the one before ends.
  Address address(const SourcePlan& plan, std::size_t /*first*/, std::size_t count) override {
    Address address = plan.address;
    address.offset = offset_;
    offset_ += static_cast<std::int64_t>(count) * 3 * plan.size.area();
    return address;
  }

 private:
  FrameFunction* function_;
  std::int64_t offset_ = 0;
  Size first_size_;
};

class ImagePlan final : public OutputPlan {
 public:
  ImagePlan(const Settings& settings, std::span<const Source> sources)
      : settings_(settings), sources_(sources), folder_(settings, sources) {
    const OutputSpec& output = settings.output;
    if (!output.numbered && !output.names_sources() && needs_own_names(settings, sources))
      refuse_one_name("several inputs", "{path}");
  }

  OutputFolder* folder() override { return &folder_; }

  void begin(SourcePlan& plan) override {
    constexpr int kLongestJpegSide = 65500;
    const OutputSpec& output = settings_.output;
    if (!output.numbered && plan.frames.size() > 1) {
      refuse_one_name(fmt::format("{} frames", plan.frames.size()), "%04d");
    }
    if (output.format == OutputFormat::jpeg &&
        std::max(plan.size.width, plan.size.height) > kLongestJpegSide) {
      throw UsageError(fmt::format("a JPEG has at most {} pixels a side", kLongestJpegSide));
    }
    folder_.claim(plan);
    const std::filesystem::path name = output.folder / output.name_of(sources_[plan.number]);
    plan.address.folder = name.parent_path();
    plan.address.name = name.filename();
    plan.address.numbered = output.numbered;
  }

  Address address(const SourcePlan& plan, std::size_t /*first*/, std::size_t /*count*/) override {
    return plan.address;
  }

 private:
  [[noreturn]] void refuse_one_name(const std::string& many, const char* placeholder) const {
    throw UsageError(
        fmt::format("{} is one image, but there are {}; give a folder or a pattern like {}{}",
                    settings_.options.output, many, placeholder,
                    std::filesystem::path(settings_.output.name).extension().string()));
  }

  const Settings& settings_;
  std::span<const Source> sources_;
  OutputFolder folder_;
};

}  // namespace

std::size_t OutputPlan::share(const SourcePlan& plan, std::size_t first, std::size_t least) const {
  return share_length(*plan.index, std::span(plan.frames).subspan(first), least);
}

std::unique_ptr<OutputPlan> plan_output(const Settings& settings, std::span<const Source> sources) {
  switch (settings.output.format) {
    case OutputFormat::raw: return std::make_unique<RawPlan>(settings, sources);
    case OutputFormat::video: return plan_video_output(settings, sources);
    case OutputFormat::custom: return settings.custom->plan(settings, sources);
    default: return std::make_unique<ImagePlan>(settings, sources);
  }
}

bool needs_own_names(const Settings& settings, std::span<const Source> sources) {
  return !sources.empty() && sources.front().one_of_several &&
         (sources.size() > 1 || settings.shards > 1);
}

void refuse_inputs(std::span<const std::filesystem::path> outputs,
                   std::span<const Source> sources) {
  std::set<std::pair<std::int64_t, std::int64_t>> taken;
  for (const auto& output : outputs) {
    if (const FileVersion there = current_version(output); there.size >= 0)
      taken.emplace(there.device, there.inode);
  }
  if (taken.empty()) return;
  for (const Source& source : sources) {
    for (const std::string& file : source.files()) {
      const FileVersion input = current_version(file, source.extent);
      if (taken.contains({input.device, input.inode})) {
        throw UsageError(file + ": is both an input and an output; write somewhere else");
      }
    }
  }
}

}  // namespace reelfeed
