#include "run/output_spec.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <string_view>
#include <system_error>

#include "core/text.hpp"
#include "io/name_pattern.hpp"
#include "io/url.hpp"
#include "media/image_file.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kNamePlaceholder = "{name}";
constexpr std::string_view kPathPlaceholder = "{path}";

/// Replaces the placeholders in one pass, as a source may itself be called "{name}".
std::string fill_in(std::string_view text, std::string_view name, std::string_view path) {
  std::string filled;
  while (!text.empty()) {
    const bool is_name = text.starts_with(kNamePlaceholder);
    const bool is_either = is_name || text.starts_with(kPathPlaceholder);
    filled += is_either ? (is_name ? name : path) : text.substr(0, 1);
    text.remove_prefix(is_either ? kNamePlaceholder.size() : 1);
  }
  return filled;
}

bool has_placeholder(std::string_view text) { return fill_in(text, "", "") != text; }

std::string with_percent_doubled(std::string_view text) {
  std::string doubled;
  for (const char c : text) doubled.append(c == '%' ? 2 : 1, c);
  return doubled;
}

bool is_letter(char c) { return std::isalpha(static_cast<unsigned char>(c)) != 0; }

/// The first thing that looks like a placeholder of Python's or printf's, or an empty string. A
/// lone brace does. The escapes of a URL, as in "my%20film", do not.
std::string_view stray_placeholder(std::string_view text) {
  if (const std::size_t open = text.find_first_of("{}"); open != std::string::npos) {
    const std::size_t close = text.find('}', open);
    return text.substr(open, close == std::string::npos ? 1 : close - open + 1);
  }
  for (std::size_t at = 0; (at = text.find('%', at)) != std::string::npos; ++at) {
    const std::size_t end = text.find_first_not_of("0123456789.", at + 1);
    if (end == std::string::npos) break;
    if (is_letter(text[end]) && text[end - 1] != '.' &&
        (end - at <= 2 || text[at + 1] == '0' || text[end] == 'd')) {
      return text.substr(at, end - at + 1);
    }
    if (text[at + 1] == '%') ++at;
  }
  return {};
}

/// Names such as "take.2" and "lr_0.5" have no extension.
bool has_file_extension(const fs::path& path) {
  const std::string extension = extension_of(fill_in(path.filename().string(), "x", "x"));
  const auto is_plain = [](unsigned char c) { return c == '.' || std::isalnum(c) != 0; };
  return is_image_name(path) || is_video_name(path) ||
         (std::ranges::any_of(extension, is_letter) && std::ranges::all_of(extension, is_plain));
}

}  // namespace

OutputSpec OutputSpec::parse(const std::string& text, const std::string& given) {
  if (text.empty()) throw UsageError("no output is given; use -o");
  if (text == "-") return {OutputFormat::raw, {}, {}, false};
  const auto refuse = [&](const std::string& why) { throw UsageError(given + ": " + why); };
  if (text.find("://") != std::string::npos) {
    throw UsageError(without_secrets(given) + ": the output must be a local path");
  }
  std::error_code missing;
  fs::path path(text);
  if ((fs::is_directory(path, missing) && !has_placeholder(path.filename().string())) ||
      !(NamePattern::parse(path.filename().string()) || has_file_extension(path))) {
    path /= "frame_%04d.jpg";
  }

  OutputSpec spec;
  fs::path rest;
  for (const fs::path& part : path.parent_path()) {
    (rest.empty() && !has_placeholder(part.string()) ? spec.folder : rest) /= part;
    if (rest.empty() && fs::is_directory(spec.folder, missing)) continue;
    if (!rest.empty() && part == "..") refuse("'..' cannot follow {name} or {path}");
    const std::string plain = fill_in(part.string(), "x", "x");
    if (const auto stray = stray_placeholder(plain); !stray.empty()) {
      refuse(fmt::format(
          "a folder's name can have {{name}} and {{path}}, but not {}{}", stray,
          stray[0] == '%' ? "; a file's has one %d or %04d, and ends in .jpg or .png" : ""));
    }
  }
  if (spec.folder.empty()) spec.folder = ".";
  const std::string file = path.filename();
  spec.name = rest / file;

  const std::string extension = extension_of(path);
  if (extension == ".png") {
    spec.format = OutputFormat::png;
  } else if (extension == ".mp4" || extension == ".mkv" || extension == ".mov" ||
             extension == ".webm") {
    spec.format = OutputFormat::video;
  } else if (extension != ".jpg" && extension != ".jpeg") {
    refuse(
        "the output must end in .jpg, .png, .mp4, .mkv, .mov or .webm, in .tar for shards, which "
        "are not compressed, or in / for a folder");
  }

  const std::string plain = fill_in(file, "x", "x");
  const auto pattern = NamePattern::parse(plain);
  spec.numbered = pattern && spec.format != OutputFormat::video;
  std::string example = spec.numbered ? pattern->name(0) : plain;
  if (spec.numbered && plain.find("%%") != std::string::npos) std::erase(example, '%');
  if (const auto stray = stray_placeholder(example); !stray.empty()) {
    refuse(
        fmt::format("{} has no meaning here; a name can have {{name}}, {{path}} and, for frames, "
                    "one %d or %04d",
                    stray));
  }
  if (!spec.numbered) return spec;
  // Control characters mark where a source's name and path go.
  const NamePattern marked = NamePattern::parse(fill_in(file, "\1", "\2")).value();
  const std::string first = marked.name(0);
  const std::string second = marked.name(1);
  const std::size_t number = std::ranges::mismatch(first, second).in1 - first.begin();
  if (first.find('\2', number) != std::string::npos) refuse("{path} must come before the number");
  for (const std::size_t at : {first.find_last_not_of("0123456789", number),
                               first.find_first_not_of("0123456789", number)}) {
    if (at != std::string::npos && (first[at] == '\1' || first[at] == '\2'))
      refuse("two inputs could get the same name; set the number apart, as in {name}_%04d.jpg");
  }
  return spec;
}

bool OutputSpec::names_sources() const { return has_placeholder(name); }

fs::path OutputSpec::name_of(const Source& source) const {
  if (!names_sources())
    return fs::path(numbered && source.one_of_several ? source.label : "") / name;
  fs::path filled = fill_in(name, source.label, source.relative_path);
  if (!numbered) return filled;
  const fs::path escaped =
      fill_in(name, with_percent_doubled(source.label), with_percent_doubled(source.relative_path));
  return filled.replace_filename(escaped.filename());
}

}  // namespace reelfeed
