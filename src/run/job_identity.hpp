#pragma once
#include "core/digest.hpp"
#include "input/sources.hpp"
#include "reelfeed/frame_options.hpp"
#include "run/journal.hpp"
#include "run/settings.hpp"

namespace reelfeed {

/// The decode options of one kind that do not have their default values, by their flags.
std::map<std::string, std::string> decode_flags(const RunOptions& options,
                                                DecodeOptionInfo::Affects affects);

/// The settings that shape the output. Devices, threads and ranks do not.
std::map<std::string, std::string> shaping_settings(const Settings& settings);

JobIdentity identify_job(const Settings& settings, std::span<const Source> sources);

/// A digest of the settings and the inputs' names, though not of their content.
std::string job_key(const JobIdentity& job);

/// The first setting in which `now` differs from `before`, in words.
std::optional<std::string> changed_setting(const JobIdentity& before, const JobIdentity& now);

}  // namespace reelfeed
