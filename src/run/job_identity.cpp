#include "run/job_identity.hpp"

#include <fmt/core.h>

#include "io/byte_source.hpp"
#include "io/url.hpp"

namespace reelfeed {
namespace {

template <typename T>
std::string text_of(const std::optional<T>& value) {
  return value ? fmt::format("{}", *value) : "";
}

std::string spelled(const std::string& value) {
  return value.empty() ? "not given" : "'" + value + "'";
}

}  // namespace

std::map<std::string, std::string> decode_flags(const RunOptions& options,
                                                DecodeOptionInfo::Affects affects) {
  const auto flags_of = [&](const RunOptions& given) {
    std::map<std::string, std::string> flags;
    visit_decode_options(given, [&](const DecodeOptionInfo& info, const auto& value) {
      if (info.affects == affects) flags[info.flag()] = fmt::format("{}", value);
    });
    return flags;
  };
  const auto defaults = flags_of({});
  auto flags = flags_of(options);
  std::erase_if(flags, [&](const auto& flag) { return flag.second == defaults.at(flag.first); });
  return flags;
}

std::map<std::string, std::string> shaping_settings(const Settings& settings) {
  const RunOptions& o = settings.options;
  const auto& slice = o.selection.frames;
  std::map<std::string, std::string> flags{
      {"--ops", o.ops},
      {"--frames",
       slice ? fmt::format("{}:{}:{}", text_of(slice->start), text_of(slice->stop), slice->step)
             : ""},
      {"--fps", text_of(o.selection.fps)},
      {"--count", text_of(o.selection.count)},
      {"--keyframes", o.selection.keyframes ? "given" : ""},
      {"--start", text_of(o.selection.start)},
      {"--end", text_of(o.selection.end)},
      {"--quality",
       settings.output.format == OutputFormat::jpeg ? std::to_string(settings.quality) : ""},
      {"--codec", settings.encoder},
      {"--crf", text_of(o.crf)},
      {"--preset", o.preset},
      {"--gop", text_of(o.gop)},
      {"--no-audio", o.audio ? "" : "given"},
      {"--size", settings.packing ? std::to_string(settings.packing->size) : ""},
      {"the GOP structure", settings.packing ? settings.packing->x264_parameters : ""},
      {"--depth", o.depth > (settings.output.format == OutputFormat::video ? 0 : 8)
                      ? std::to_string(o.depth)
                      : ""},
      {"fn", settings.function_name},
      {"--rate", fmt::format("{}", o.rate.value_or(kUsualImageRate))}};
  flags.merge(decode_flags(o, DecodeOptionInfo::Affects::pixels));
  flags.insert(settings.more_flags.begin(), settings.more_flags.end());
  // Unset flags are left out, so that a flag added in a later release does not change the job's
  // key.
  std::erase_if(flags, [](const auto& flag) { return flag.second.empty(); });
  return flags;
}

JobIdentity identify_job(const Settings& settings, std::span<const Source> sources) {
  JobIdentity job{shaping_settings(settings), {}};
  for (const Source& source : sources) {
    std::string stamps;
    for (const std::string& file : source.files()) {
      const FileVersion version = current_version(file, source.extent);
      stamps += fmt::format("{} {} {}\n", std::filesystem::path(file).filename().string(),
                            version.size, version.modified_ns);
    }
    if (!source.extent.archive.empty()) stamps += std::to_string(source.extent.offset);
    if (settings.excerpts)
      stamps += settings.excerpts->identity(static_cast<int>(job.inputs.size()));
    std::string name = source.name;
    if (!is_url(name)) name = std::filesystem::absolute(name).lexically_normal();
    if (name.ends_with('/')) name.pop_back();
    job.inputs.push_back(JobInput::of(name, digest(stamps)));
  }
  return job;
}

std::string job_key(const JobIdentity& job) {
  std::string text;
  for (const auto& [flag, value] : job.settings) text += fmt::format("{}={}\n", flag, value);
  for (const auto& input : job.inputs) text += input.path + "\n";
  return digest(text);
}

std::optional<std::string> changed_setting(const JobIdentity& before, const JobIdentity& now) {
  auto old_flags = before.settings;
  auto new_flags = now.settings;
  for (const auto& flag : old_flags) new_flags.try_emplace(flag.first);
  for (const auto& [flag, value] : new_flags) {
    if (old_flags[flag] == value) continue;
    return fmt::format("{} was {} and is now {}", flag, spelled(old_flags[flag]), spelled(value));
  }
  return std::nullopt;
}

}  // namespace reelfeed
