#include "curate/contact_sheet.hpp"

#include <fmt/core.h>
extern "C" {
#include <libavutil/base64.h>
}

#include <algorithm>

#include "curate/text_files.hpp"
#include "io/byte_source.hpp"
#include "io/folder.hpp"

namespace reelfeed {
namespace {

constexpr std::string_view kSheetHead = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>Clips</title>
<style>
body { font: 14px system-ui, sans-serif; margin: 1.5em; color: #222; background: #fff }
table { border-collapse: collapse; margin-top: 1em }
th { position: sticky; top: 0; background: #eee }
th, td { padding: 4px 10px; text-align: left; border-bottom: 1px solid #ddd }
.number { text-align: right; font-variant-numeric: tabular-nums }
.strip, small { white-space: nowrap }
bdi { overflow-wrap: anywhere; white-space: pre-wrap }
img { max-width: 9vw; margin-right: 2px; vertical-align: middle }
label { margin-right: 1em }
.dropped { background: #fdeaea }
.why { color: #a00; font-weight: bold }
#kept:not(:checked) ~ table .kept, #dropped:not(:checked) ~ table .dropped { display: none }
</style>
<h1>Clips</h1>
)";

constexpr std::string_view kSheetColumns = R"(<table>
<thead><tr><th>frames<th>source<th class="number">brightness<th class="number">motion<th class="number">sharpness<th>dropped as
<tbody>
)";

std::string as_html_text(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const bool special = std::string_view("&<>\"'").find(c) != std::string_view::npos;
    escaped += special ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return escaped;
}

std::string strip_of(const std::filesystem::path& folder) {
  std::string strip;
  std::error_code missing;
  std::vector<std::uint8_t> jpeg;
  for (const std::string& name : list_folder(folder, missing)) {
    if (name.starts_with('.')) continue;
    open_source(folder / name)->read_all(jpeg);
    std::string text(AV_BASE64_SIZE(jpeg.size()), '\0');
    av_base64_encode(text.data(), static_cast<int>(text.size()), jpeg.data(),
                     static_cast<int>(jpeg.size()));
    strip +=
        fmt::format(R"(<img alt="frame {0}" title="frame {0}" src="data:image/jpeg;base64,{1}">)",
                    as_html_text(name.substr(0, name.find('.'))), text.c_str());
  }
  return strip;
}

std::string table_row(const SheetRow& row) {
  const ScannedClip& clip = *row.clip->scanned;
  const auto score = [&](std::optional<double> value, std::string_view rule) {
    return fmt::format(R"(<td class="number{}">{})", clip.dropped == rule ? " why" : "",
                       value ? fmt::format("{:.2f}", *value) : "");
  };
  return fmt::format(
      R"(<tr class="{}"><td class="strip">{}<td><bdi>{}</bdi><br><small>{:.2f} to {:.2f} s, frames {} to {}</small>{}{}{}<td class="why">{})"
      "\n",
      row.clip->is_kept() ? "kept" : "dropped", strip_of(row.thumbnails),
      as_html_text(row.clip->row->source.name), clip.start, clip.end, clip.range.first,
      clip.range.second - 1, score(clip.scores.brightness, "black"),
      score(clip.scores.motion, "static"), score(clip.scores.sharpness, "blurry"),
      as_html_text(clip.dropped));
}

}  // namespace

void write_contact_sheet(const Curation& curation, std::span<const SheetRow> rows,
                         std::size_t total) {
  const auto kept = std::ranges::count_if(rows, [](auto& row) { return row.clip->is_kept(); });
  write_durably(curation.options.contact_sheet, [&](StagedFile& file) {
    file.append(kSheetHead);
    if (rows.size() < total)
      file.append(fmt::format("<p>These are {} of {} clips.</p>\n", rows.size(), total));
    if (const std::string rules = curation.drop.text(); !rules.empty())
      file.append(fmt::format("<p>The thresholds are <code>--drop {}</code>.</p>\n", rules));
    for (const auto& [name, count] :
         {std::pair("kept", kept), {"dropped", std::ssize(rows) - kept}}) {
      file.append(
          fmt::format(R"(<input type="checkbox" id="{0}" checked><label for="{0}">{1} {0}</label>)"
                      "\n",
                      name, count));
    }
    file.append(kSheetColumns);
    for (const SheetRow& row : rows) file.append(table_row(row));
    file.append("</table>\n");
  });
}

}  // namespace reelfeed
