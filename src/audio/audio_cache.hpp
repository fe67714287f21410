// Audio indexes kept on disk, beside those of the videos. docs/formats.md describes them.
#pragma once
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "audio/audio_index.hpp"

namespace reelfeed {

/// `key` says which stream of which file the index is of, and `version` in which state.
std::string encode_audio_index(std::string key, FileVersion version, const AudioIndex& index);
/// Nothing if the bytes are damaged, or are of another format, key or version of the file.
std::optional<AudioIndex> decode_audio_index(const std::string& key, const FileVersion& version,
                                             std::string_view bytes);

/// The index from `folder` if the file has not changed since; otherwise a new one, which is kept
/// there. Processes may share the folder, and a folder that cannot be written is no error.
AudioIndex cached_audio_index(const std::filesystem::path& folder, const Index& video, int number,
                              CancelToken& cancel);

}  // namespace reelfeed
