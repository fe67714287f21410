// The names of clips: in the output's template, and as keys of samples.
#pragma once
#include <span>
#include <string>
#include <utility>

#include "curate/clip.hpp"
#include "curate/curation.hpp"

namespace reelfeed {

/// Returns the output with one `{path}` for all from its first placeholder to its last, and then
/// that part, which is empty if there is no placeholder. Throws UsageError.
std::pair<std::string, std::string> split_clip_template(const std::string& output);

/// Gives each clip a name that no other has, unless the videos keep their own.
void name_clips(std::span<CuratedClip> clips, const Curation& curation);

/// The file or pattern of a named clip, relative to the output's folder.
std::filesystem::path file_of_clip(const CuratedClip& clip, const Curation& curation);

/// A long_digest() of a part of a file as it is now. It changes if the file does.
std::string content_digest(const Source& source, std::string_view part);

}  // namespace reelfeed
