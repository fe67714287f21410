#include "loader/catalog.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/text.hpp"
#include "engine/sources.hpp"
#include "io/folder.hpp"
#include "io/tar_file.hpp"
#include "loader/label_list.hpp"

namespace reelfeed {
namespace {

namespace fs = std::filesystem;

bool is_hidden(const fs::path& path) { return path.filename().string().starts_with('.'); }

/// Spreadsheets and NumPy may save 3 as 3.00 or 3.0e+00.
std::optional<std::int64_t> numeric_label(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  if (const auto whole = parse_number<std::int64_t>(text)) return whole;
  const auto number = parse_number<double>(text);
  if (!number || *number != std::floor(*number) || std::abs(*number) > 0x1p53) return std::nullopt;
  return static_cast<std::int64_t>(*number);
}

class Cataloguer {
 public:
  using OnBad = std::function<void(const std::string&, const InputError&)>;

  Cataloguer(const LoaderOptions& options, const Poll& poll, const OnBad& on_bad)
      : options_(options), poll_(poll), on_bad_(on_bad) {}

  void add(const std::string& input) {
    if (is_video_name(input) && !input.ends_with('/')) return push({input}, "");
    if (poll_) poll_();
    const std::string extension = extension_of(input);
    std::error_code error;
    if (fs::is_directory(input, error)) return add_folder(input);
    if (input.starts_with('@') && !fs::exists(input, error)) return add_list(input.substr(1));
    if (extension == ".txt" || extension == ".csv" || extension == ".tsv") return add_list(input);
    if (extension == ".tar" || extension == ".tgz" ||
        extension_of(fs::path(input).stem()) == ".tar") {
      return add_archive(input, "");
    }
    push({input}, "");
  }

  /// Labels are numbers if all are; otherwise they count the names in their sorted order.
  Catalog finish() {
    // An empty class keeps its number, so that a validation set agrees with the training set.
    if (has_class_folders_) {
      for (const std::string& name : class_folders_) names_[name];
    }
    const bool numeric = !has_class_folders_ && std::ranges::all_of(names_, [](const auto& name) {
      return numeric_label(name.first).has_value();
    });
    Catalog catalog{std::move(entries_), {}};
    for (const auto& [name, members] : names_) {
      const auto label = numeric ? numeric_label(name).value_or(-1) : std::ssize(catalog.classes);
      if (!numeric) catalog.classes.push_back(name);
      for (const std::size_t member : members) catalog.entries[member].label = label;
    }
    return catalog;
  }

  std::size_t size() const { return entries_.size(); }

 private:
  void push(CatalogEntry entry, const std::string& label) {
    if (!label.empty()) names_[label].push_back(entries_.size());
    entries_.push_back(std::move(entry));
  }

  void add_folder(const fs::path& root) {
    const std::size_t before = entries_.size();
    walk(root, "", 0);
    if (entries_.size() == before) throw InputError(root, "the folder holds no videos");
  }

  void walk(const fs::path& folder, const std::string& label, int depth) {
    constexpr int kDeepest = 16;
    if (poll_) poll_();
    std::error_code error;
    const auto names = list_folder(folder, error);
    if (error) throw InputError(folder, error.message());
    if (depth > kDeepest) throw InputError(folder, "lies too deep; is a link in it a loop?");
    for (const std::string& name : names) {
      const fs::path path = folder / name;
      if (is_hidden(name)) continue;
      if (is_video_name(name)) {
        push({path}, label);
        has_class_folders_ |= !label.empty();
      } else if (extension_of(name) == ".tar") {
        add_archive(path, label);
      } else if (fs::is_directory(path, error) &&
                 !fs::equivalent(path, options_.index_cache, error)) {
        if (depth == 0) class_folders_.push_back(name);
        walk(path, depth == 0 ? name : label, depth + 1);
      }
    }
  }

  /// Names are relative to the list or, if its first is not there, to the working folder.
  void add_list(const fs::path& list) {
    const auto rows = parse_label_list(list, read_list_file(list), options_.list_in_frames);
    const auto exists = [&](const fs::path& base) {
      return std::ranges::any_of(
          std::span(rows).first(std::min<std::size_t>(rows.size(), 16)),
          [&](const auto& row) { return FileStamp::of(base / row.path).exists(); });
    };
    const fs::path base = exists(list.parent_path()) || !exists("") ? list.parent_path() : "";
    for (const LabelledPath& row : rows) push({base / row.path, {}, -1, row.excerpt}, row.label);
  }

  void add_archive(const fs::path& path, const std::string& label) {
    try {
      const InputFile file(path);
      add_members(file, list_tar(file), label);
    } catch (const InputError& error) {
      on_bad_(path, error);
    }
  }

  /// A member's label is in the .cls file of its name, as WebDataset has it, or else is its folder.
  void add_members(const InputFile& file, const std::vector<TarMember>& members,
                   const std::string& outer) {
    constexpr std::int64_t kLongestLabel = 256;
    std::map<fs::path, std::string> sidecars;
    for (const TarMember& member : members) {
      if (extension_of(member.name) != ".cls") continue;
      std::vector<std::uint8_t> text(std::min(member.size, kLongestLabel));
      file.read(member.offset, text);
      std::string& label = sidecars[fs::path(member.name).replace_extension()];
      label = trim(split(std::string(text.begin(), text.end()), '\n')[0]);
    }
    for (const TarMember& member : members) {
      const fs::path name = member.name;
      if (!is_video_name(name) || is_hidden(name)) continue;
      std::string label = outer;
      const fs::path inner = name.lexically_normal().relative_path();
      if (const auto found = sidecars.find(fs::path(name).replace_extension());
          found != sidecars.end()) {
        label = found->second;
      } else {
        if (label.empty()) label = inner.parent_path().filename();
        has_class_folders_ |= !label.empty();
      }
      push({file.path() / inner, {file.path(), member.offset, member.size}}, label);
    }
  }

  const LoaderOptions& options_;
  const Poll& poll_;
  const OnBad& on_bad_;
  std::vector<CatalogEntry> entries_;
  std::map<std::string, std::vector<std::size_t>> names_;
  std::vector<std::string> class_folders_;
  bool has_class_folders_ = false;  ///< Some video has its label from one.
};

void find_clip_files(const std::vector<ClipRequest>& clips, Catalog& catalog) {
  std::vector<CatalogEntry>& entries = catalog.entries;
  std::map<std::string, std::int64_t> places;
  const auto key = [](const fs::path& path) { return path.lexically_normal().string(); };
  for (std::int64_t i = 0; i < std::ssize(entries); ++i)
    places.try_emplace(key(entries[i].path), i);
  for (const ClipRequest& clip : clips) {
    // Clips of one file tend to stand together.
    if (!clip.path.empty() && &clip != clips.data() && (&clip - 1)->path == clip.path) {
      catalog.clip_files.push_back(catalog.clip_files.back());
      continue;
    }
    const std::int64_t file =
        clip.path.empty() ? clip.file
                          : places.try_emplace(key(clip.path), std::ssize(entries)).first->second;
    if (!clip.path.empty() && file == std::ssize(entries)) entries.push_back({clip.path});
    if (file < 0 || file >= std::ssize(entries)) {
      throw UsageError(fmt::format("a clip is of file {}, but there are {}", file, entries.size()));
    }
    catalog.clip_files.push_back(file);
  }
}

}  // namespace

Catalog make_catalog(const LoaderOptions& options, const Poll& poll,
                     const Cataloguer::OnBad& on_bad_archive) {
  if (!options.labels.empty() && options.labels.size() != options.inputs.size()) {
    throw UsageError(fmt::format("there are {} labels for {} files", options.labels.size(),
                                 options.inputs.size()));
  }
  Cataloguer cataloguer(options, poll, on_bad_archive);
  std::vector<std::size_t> ends;
  for (const std::string& input : options.inputs) {
    cataloguer.add(input);
    ends.push_back(cataloguer.size());
  }
  Catalog catalog = cataloguer.finish();
  for (std::size_t input = 0, entry = 0; input < options.labels.size(); ++input) {
    catalog.classes.clear();
    while (entry < ends[input]) catalog.entries[entry++].label = options.labels[input];
  }
  if (!options.clips.empty()) find_clip_files(options.clips, catalog);
  if (catalog.entries.empty()) throw UsageError("there are no videos to load");
  return catalog;
}

}  // namespace reelfeed
