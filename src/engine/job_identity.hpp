#pragma once
#include "engine/journal.hpp"
#include "engine/settings.hpp"
#include "engine/sources.hpp"

namespace reelfeed {

/// The settings that shape the output. Devices, threads and ranks do not.
std::map<std::string, std::string> shaping_settings(const Settings& settings);

JobIdentity identify_job(const Settings& settings, std::span<const Source> sources);

/// Eight hex digits that are the same in every release and on every machine.
std::string digest(std::string_view text);

/// A digest of the settings and the inputs' names, though not of their content.
std::string job_key(const JobIdentity& job);

/// The first way in which `now` differs from `before`, in words.
std::optional<std::string> difference(const JobIdentity& before, const JobIdentity& now);

}  // namespace reelfeed
