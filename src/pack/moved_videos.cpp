#include "pack/moved_videos.hpp"

#include <map>
#include <optional>
#include <set>
#include <system_error>

#include "io/folder.hpp"
#include "io/name_pattern.hpp"
#include "run/job_identity.hpp"
#include "run/journal.hpp"

namespace reelfeed {
namespace {

std::optional<History> history_of_pack(const std::filesystem::path& file) try {
  auto history = file.extension() == ".journal" ? History::read(file) : std::nullopt;
  return history && history->job.settings.contains("--size") ? history : std::nullopt;
} catch (const OutputError&) {
  return std::nullopt;  // The run reports it, if it needs that journal.
}

}  // namespace

MovedVideos::MovedVideos(const Settings& settings, const SetLayout& layout)
    : output_(settings.output.folder) {
  std::set<std::string_view> names;
  for (const SetVideo& video : layout.videos) names.insert(video.name);
  std::multimap<std::string, Move> by_source;
  std::error_code missing;
  for (const std::string& name : list_folder(output_, missing)) {
    const std::optional<History> history = history_of_pack(output_ / name);
    if (!history) continue;
    for (const auto& [number, source] : history->sources) {
      const JobInput* input = history->input(number);
      const Fingerprint* file = source.fingerprint(0);
      const std::string from = source.claim.path();
      if (!input || !file || names.contains(from) || !FileStamp::of(output_ / from).exists())
        continue;
      // A pattern of images is packed under the name of its folder.
      if (layout.is_gone(std::filesystem::path(from).replace_filename(input->name)) &&
          (!NamePattern::parse(input->name) ||
           layout.is_gone(std::filesystem::path(from).replace_extension())))
        by_source.emplace(input->stamps + input->name, Move{from, "", *file});
    }
  }
  for (const SetVideo& video : layout.videos) {
    if (by_source.empty() || !video.tar.empty()) continue;
    const JobInput input = identify_job(settings, {&video.source, 1}).inputs.front();
    while (auto move = by_source.extract(input.stamps + input.name)) {
      move.mapped().to = video.name;
      moves_.push_back(move.mapped());
    }
  }
}

std::vector<std::string> MovedVideos::remove() const {
  std::vector<std::string> removed;
  for (const Move& move : moves_) {
    std::error_code error;
    if (FileStamp::of(output_ / move.to).exists() &&
        move.file.matches(output_ / move.from, false) &&
        std::filesystem::remove(output_ / move.from, error)) {
      removed.push_back(move.from);
    }
  }
  return removed;
}

}  // namespace reelfeed
