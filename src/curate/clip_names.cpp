#include "curate/clip_names.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <memory>
#include <set>

#include "core/digest.hpp"
#include "io/byte_source.hpp"

namespace reelfeed {
namespace {

constexpr std::array<std::string_view, 5> kClipPlaceholders{"{name}", "{path}", "{start}", "{end}",
                                                            "{clip}"};

/// Replaces the placeholders in one pass, as a video may itself be called "{start}".
std::string fill_template(std::string_view text, const std::array<std::string, 5>& values) {
  std::string filled;
  while (!text.empty()) {
    const auto* found = std::ranges::find_if(
        kClipPlaceholders, [&](std::string_view name) { return text.starts_with(name); });
    const bool plain = found == kClipPlaceholders.end();
    filled += plain ? text.substr(0, 1) : values[found - kClipPlaceholders.begin()];
    text.remove_prefix(plain ? 1 : found->size());
  }
  return filled;
}

std::string time_text(double time) {
  return fmt::format("{:.15g}", std::round(time * 1000) / 1000);
}

std::string filled_name(const CuratedClip& clip, int number, const Curation& curation) {
  const Source& source = clip.row->source;
  // A row's own times let the user tell its file's name from the list.
  const bool found = curation.divides();
  const std::string start = time_text(found ? clip.scanned->start : source.excerpt.start);
  const std::string end = found                     ? time_text(clip.scanned->end)
                          : source.excerpt.end == 0 ? "end"
                                                    : time_text(source.excerpt.end);
  return fill_template(curation.name_template, {source.label, source.relative_path, start, end,
                                                fmt::format("{:04}", number)});
}

/// WebDataset takes all from the first dot of a file's name for its type.
std::string sample_key(const CuratedClip& clip, const Curation& curation) {
  std::string key = clip.row->source.relative_path;
  std::ranges::replace(key, '.', '_');
  return curation.cuts() ? fmt::format("{}_{:06}", key, clip.scanned->range.first) : key;
}

}  // namespace

std::pair<std::string, std::string> split_clip_template(const std::string& output) {
  std::size_t first = std::string::npos;
  std::size_t end = 0;
  for (const std::string_view name : kClipPlaceholders) {
    first = std::min(first, output.find(name));
    if (const std::size_t last = output.rfind(name); last != std::string::npos)
      end = std::max(end, last + name.size());
  }
  if (end == 0) return {output, ""};
  const std::string middle = output.substr(first, end - first);
  const std::string plain = fill_template(middle, {"x", "x", "x", "x", "x"});
  bool is_stray =
      plain.find_first_of("{%") != std::string::npos || output.find('{', end) != std::string::npos;
  // A folder that exists may have a brace in its name.
  std::error_code missing;
  for (std::filesystem::path part = output.substr(0, first);
       part.has_relative_path() && !std::filesystem::is_directory(part, missing);
       part = part.parent_path()) {
    is_stray |= part.filename().native().find('{') != std::string::npos;
  }
  if (is_stray || plain.find("/../") != std::string::npos) {
    throw UsageError(output +
                     ": a clip's name can have {name}, {path}, {start}, {end} and {clip}, with no "
                     "other placeholder and no '..' between them");
  }
  return {output.substr(0, first) + "{path}" + output.substr(end), middle};
}

void name_clips(std::span<CuratedClip> clips, const Curation& curation) {
  const bool keys = curation.output == Curation::Output::shards;
  if (!keys && curation.name_template.empty()) return;
  std::map<std::string_view, int> clips_of_video;
  std::set<std::string_view> taken;
  std::vector<std::string*> repeats;
  for (CuratedClip& clip : clips) {
    const int number = clips_of_video[clip.row->source.relative_path]++;
    clip.name = keys ? sample_key(clip, curation) : filled_name(clip, number, curation);
    if (!taken.insert(clip.name).second) repeats.push_back(&clip.name);
  }
  std::map<std::string, int> copies;
  for (std::string* name : repeats) {
    // In a key, a number after "_" would be read as a frame's.
    const std::string plain = *name + (keys ? "-" : "_");
    do {
      *name = plain + std::to_string(++copies[plain] + 1);
    } while (!taken.insert(*name).second);
  }
}

std::filesystem::path file_of_clip(const CuratedClip& clip, const Curation& curation) {
  Source named = clip.row->source;
  if (!clip.name.empty()) named.label = named.relative_path = clip.name;
  return curation.files.name_of(named);
}

std::string content_digest(const Source& source, std::string_view part) {
  std::string text = fmt::format("{}\n{}\n{}\n", source.relative_path, source.extent.offset, part);
  for (const std::string& file : source.files()) {
    const FileVersion version = current_version(file, source.extent);
    text += fmt::format("{} {}\n", version.size, version.modified_ns);
  }
  return long_digest(text);
}

}  // namespace reelfeed
