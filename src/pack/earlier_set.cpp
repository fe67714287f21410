#include "pack/earlier_set.hpp"

#include <fmt/core.h>

#include <set>
#include <system_error>

#include "core/digest.hpp"
#include "curate/text_files.hpp"
#include "input/set_index.hpp"
#include "io/folder.hpp"
#include "pack/derived_files.hpp"
#include "run/job_identity.hpp"

namespace reelfeed {
namespace {

namespace fs = std::filesystem;

constexpr int kSetRecordVersion = 1;

/// The name of the first packed video or tar file in `output` that is not one of `except`.
std::optional<std::string> find_packed(const fs::path& output, const std::set<std::string>& except,
                                       const fs::path& folder = {}) {
  std::error_code error;
  for (const auto& [name, type] : list_entries(output / folder, error)) {
    const fs::path path = folder / name;
    if (name.starts_with('.')) continue;
    if (type != fs::file_type::regular &&
        fs::is_directory(fs::symlink_status(output / path, error))) {
      if (auto found = find_packed(output, except, path)) return found;
    } else if ((name.ends_with(".mp4") || name.ends_with(".tar")) && !except.contains(path)) {
      return path;
    }
  }
  return std::nullopt;
}

}  // namespace

EarlierSet::EarlierSet(const Settings& settings)
    : settings_(settings), file_(settings.output.folder / kPackFolder / "set.json") {
  const fs::path& output = settings.output.folder;
  if (FileStamp::of(file_).exists() || FileStamp::of(output / kSetIndexName).exists())
    first_video_ = find_packed(output, {});
  if (!first_video_) return;
  try {
    read_json_lines(file_, [&](const nlohmann::json& stored) {
      if (stored.at("version") != kSetRecordVersion)
        throw OutputError(file_, "this file is from a later release of reelfeed");
      stored.at("flags").get_to(flags_);
      stored.at("root").get_to(root_);
    });
  } catch (const InputError&) {
    root_.clear();
  }
}

fs::path EarlierSet::root_for(const fs::path& folder) const {
  for (fs::path above = folder;; above = above.parent_path()) {
    if (long_digest(above.native()) == root_) return above;
    if (!above.has_relative_path()) return folder;
  }
}

std::optional<std::string> EarlierSet::changed_flag() const {
  if (flags_.empty()) return std::nullopt;
  return changed_setting({flags_, {}}, {shaping_settings(settings_), {}});
}

void EarlierSet::check_all_replaced(const SetLayout& layout, const std::string& difference) const {
  const fs::path& output = settings_.output.folder;
  std::set<std::string> names;
  for (const SetVideo& video : layout.videos)
    names.insert(video.tar.empty() ? video.name : video.tar);
  for (std::optional<std::string> left; (left = find_packed(output, names)); names.insert(*left)) {
    // A tar file without videos was only copied.
    if (left->ends_with(".tar") && !layout.is_gone(*left)) continue;
    throw OutputError(
        output, fmt::format("holds a packed set {}, and its {} would be mixed with this job's "
                            "videos; write to another folder, or remove this one first",
                            difference, *left));
  }
}

void EarlierSet::check(const SetLayout& layout) const {
  const fs::path& output = settings_.output.folder;
  const Existing existing = settings_.options.existing;
  if (!root_.empty() && root_ != long_digest(layout.root.native())) {
    check_all_replaced(layout, "that is not of " + layout.root.string());
    if (existing == Existing::overwrite) return;
    throw OutputError(output, fmt::format("holds a packed set that is not of {}; write to another "
                                          "folder, or use --overwrite to replace that set",
                                          layout.root.string()));
  }
  if (existing == Existing::refuse) {
    throw OutputError(output / first_video_.value(),
                      "exists already, as part of a packed set; use --resume to add what is "
                      "missing, or --overwrite to pack the inputs again");
  }
  const auto change = changed_flag();
  if (!change) return;
  if (existing == Existing::overwrite) return check_all_replaced(layout, "for which " + *change);
  throw OutputError(
      output, fmt::format("cannot resume, since {}; use --overwrite to start again", *change));
}

void EarlierSet::take_over(const SetLayout& layout) const {
  if (!first_video_) return record_flags(layout);
  check(layout);
  // While other flags take the place of the set's, only the run's journal knows which hold.
  write(layout, changed_flag() ? Flags() : flags_);
}

void EarlierSet::record_flags(const SetLayout& layout) const {
  write(layout, shaping_settings(settings_));
}

void EarlierSet::write(const SetLayout& layout, const Flags& flags) const {
  const nlohmann::json stored{{"version", kSetRecordVersion},
                              {"root", long_digest(layout.root.native())},
                              {"flags", flags}};
  write_durably(file_, [&](StagedFile& file) {
    file.append(stored.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n");
  });
}

}  // namespace reelfeed
