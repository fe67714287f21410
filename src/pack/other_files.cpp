#include "pack/other_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <system_error>
#include <utility>

#include "core/digest.hpp"
#include "core/text.hpp"
#include "io/byte_source.hpp"
#include "io/folder.hpp"
#include "io/url.hpp"
#include "media/image_file.hpp"
#include "reelfeed/wait_scope.hpp"

namespace reelfeed {
namespace {

namespace fs = std::filesystem;

/// These tend to be the download that the data set came in.
bool is_archive_or_partial(const fs::path& file) {
  return (is_tar_name(file) && extension_of(file) != ".tar") ||
         is_one_of(extension_of(file), " .zip .rar .7z .part .partial .crdownload ");
}

class Copier {
 public:
  Copier(const SetLayout& layout, const fs::path& output, DerivedFiles& derived,
         CancelToken& cancel)
      : layout_(layout), output_(output), derived_(derived), cancel_(cancel) {}

  CopiedFiles copy_all() && {
    const WaitScope scope([&] { cancel_.check(); });
    for (const fs::path& folder : layout_.folders) copy_folder(folder);
    for (const fs::path& list : layout_.lists) copy_file(list);
    warn_of(archives_, "is an archive or an unfinished download, and is not copied");
    warn_of(edited_, "is not as reelfeed wrote it, so it is kept; remove it to get a new copy");
    warn_of(unmoved_, "seems to name the original videos; point its paths at the packed ones");
    return std::move(result_);
  }

 private:
  void copy_folder(const fs::path& folder) {
    // As in the search for videos, links are followed unless they lead back up.
    std::error_code error;
    const fs::path real = is_url(folder.native()) ? folder : fs::canonical(folder, error);
    const auto lies_in_it = [&](const fs::path& parent) {
      return std::ranges::mismatch(real, parent).in1 == real.end();
    };
    if (fs::equivalent(folder, output_, error) || std::ranges::any_of(parents_, lies_in_it)) return;
    const bool is_video = layout_.taken.contains(folder);
    const fs::path relative = folder.lexically_relative(layout_.root);
    layout_.refuse_to_write_among_sources(output_, relative);
    if (!is_video) make_folder(output_ / relative);
    parents_.push_back(real);
    for (auto [name, type] : list_entries(folder, error)) {
      cancel_.check();
      if (name[0] == '.' || name == "__MACOSX" || (is_video && is_image_name(name))) continue;
      const fs::path path = folder / name;
      if (type == fs::file_type::unknown) type = fs::status(path, error).type();
      if (type == fs::file_type::directory) {
        copy_folder(path);
      } else if (type != fs::file_type::regular || layout_.taken.contains(path) ||
                 is_video_name(name)) {
        continue;
      } else if (is_archive_or_partial(path)) {
        archives_.insert(path.lexically_relative(layout_.root));
      } else {
        copy_file(path);
      }
    }
    parents_.pop_back();
  }

  void copy_file(const fs::path& file) {
    const std::string name = file.lexically_relative(layout_.root);
    const FileVersion version = current_version(file);
    const std::string key = digest(fmt::format("{} {}", version.size, version.modified_ns));
    if (derived_.is_current(name, key)) return derived_.keep_copy(name);
    const auto fill = [&](StagedFile& copy) {
      if (version.size == 0) return;
      const auto source = open_source(file);
      block_.resize(kBlockBytes);
      for (std::int64_t at = 0; at < source->size(); at += kBlockBytes) {
        cancel_.check();
        const auto part = std::span(block_).first(std::min(kBlockBytes, source->size() - at));
        source->read(at, part);
        copy.append(part);
        if (at == 0 && names_the_sources(file, part)) unmoved_.insert(output_ / name);
      }
    };
    try {
      if (derived_.write(name, key, fill)) {
        derived_.keep_copy(name);
        ++result_.count;
      } else {
        edited_.insert(output_ / name);
      }
    } catch (const InputError& error) {
      result_.failures.emplace_back(error.what());
    }
  }

  /// Whether a list or table has a path that begins with the root, be it absolute or from here.
  bool names_the_sources(const fs::path& file, Bytes start) const {
    if (!is_one_of(extension_of(file), " .txt .csv .tsv .json .jsonl .parquet ")) return false;
    const std::string_view text(reinterpret_cast<const char*>(start.data()), start.size());
    if (layout_.root.has_relative_path() && text.find(layout_.root.string() + "/") != text.npos)
      return true;
    const std::string from_here = layout_.root.lexically_relative(fs::current_path());
    if (from_here.empty() || from_here == ".") return false;
    for (std::size_t at = 0; (at = text.find(from_here + "/", at)) != text.npos; ++at) {
      const std::size_t first = text.substr(0, at).ends_with("./") ? at - 2 : at;
      if (first == 0 || std::string_view("\n\t ,;\"").find(text[first - 1]) != text.npos)
        return true;
    }
    return false;
  }

  void warn_of(const std::set<std::string>& files, const char* what) {
    if (files.empty()) return;
    result_.warnings.push_back(fmt::format(
        "{} {}{}", *files.begin(), what,
        files.size() > 1 ? fmt::format("; the same goes for {} more", files.size() - 1) : ""));
  }

  static constexpr std::int64_t kBlockBytes = 4 << 20;

  const SetLayout& layout_;
  const fs::path& output_;
  DerivedFiles& derived_;
  CancelToken& cancel_;
  std::vector<fs::path> parents_;
  std::vector<std::uint8_t> block_;
  std::set<std::string> archives_;
  std::set<std::string> edited_;
  std::set<std::string> unmoved_;
  CopiedFiles result_;
};

}  // namespace

CopiedFiles copy_other_files(const SetLayout& layout, const fs::path& output, DerivedFiles& derived,
                             CancelToken& cancel) {
  return Copier(layout, output, derived, cancel).copy_all();
}

}  // namespace reelfeed
