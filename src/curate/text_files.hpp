// Small steps of reading and writing the text files of a curation.
#pragma once
#include <filesystem>
#include <functional>
#include <nlohmann/json.hpp>
#include <string_view>

#include "io/list_file.hpp"
#include "io/staged_file.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {

/// Makes or replaces a file, which gets its name only once it is on the disk.
inline void write_durably(const std::filesystem::path& path,
                          const std::function<void(StagedFile&)>& write) {
  make_folder(folder_of(path));
  StagedFile file(folder_of(path), path);
  write(file);
  file.sync();
  file.commit(true);
}

/// Passes on the JSON of each line. Throws InputError, also if `take` misses a field.
inline void read_json_lines(const std::filesystem::path& file,
                            const std::function<void(const nlohmann::json&)>& take) {
  const std::string text = read_text_file(file);
  try {
    for (const std::string_view line : split_lines(text)) {
      if (!line.empty()) take(nlohmann::json::parse(line));
    }
  } catch (const nlohmann::json::exception&) {
    throw InputError(file, "is damaged; use --overwrite to start again");
  }
}

}  // namespace reelfeed
