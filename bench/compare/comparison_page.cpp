#include <fmt/core.h>
extern "C" {
#include <libavutil/base64.h>
}

#include <algorithm>
#include <map>

#include "bench/compare/comparison.hpp"
#include "bench/results/chart.hpp"
#include "io/byte_source.hpp"
#include "io/folder.hpp"

namespace reelfeed::bench {
namespace {

/// Browsers grow slow on pages much larger than four of these.
constexpr std::int64_t kLargestEmbeddedVideo = 8 << 20;

constexpr const char* kHead = R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>reelfeed compare</title><link rel="icon" href="data:,">
<style>
:root { color-scheme: light dark; --faint: #8883; }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 1100px; margin: 2em auto; padding: 0 1em; }
h2 { margin: 1.6em 0 .4em; }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; }
th, td { padding: .35em .7em; text-align: right; border-bottom: 1px solid var(--faint); }
th:first-child, td:first-child, td[colspan] { text-align: left; }
td:first-child { white-space: nowrap; } td[colspan], .quiet { opacity: .7; }
.videos { display: grid; grid-template-columns: repeat(auto-fit, minmax(240px, 1fr)); gap: 1em; }
figure { margin: 0; } video { width: 100%; } code { overflow-wrap: anywhere; }
</style>
)";

constexpr const char* kPlayAll = R"(<p><button id="play">Play all from the start</button></p>
<script>
document.getElementById("play").onclick = () => {
  for (const video of document.querySelectorAll("video")) { video.currentTime = 0; video.play(); }
};
</script>
)";

std::string table(const Comparison& comparison) {
  const auto rows = comparison.table();
  std::string html = "<table>\n";
  for (const auto& row : rows) {
    html += "<tr>";
    for (const std::string& cell : row) {
      const bool wide = row.size() < rows[0].size() && &cell == &row.back();
      html += fmt::format("<{0}{1}>{2}</{0}>", &row == rows.data() ? "th" : "td",
                          wide ? fmt::format(" colspan={}", rows[0].size() - 1) : "",
                          markup_text(cell));
    }
    html += "</tr>\n";
  }
  return html +
         "</table>\n<p class=quiet>Seconds are from launch to exit. Efficiency is the speed-up "
         "over the number of working threads.</p>\n";
}

std::string speed_up_chart(const std::vector<ModeResult>& modes) {
  std::vector<BarRow> rows;
  rows.reserve(modes.size());
  for (const ModeResult& mode : modes)
    rows.push_back({mode.title, {{0, mode.speed_up}}, fmt::format("{:.2f}×", mode.speed_up)});
  return bar_chart("Speed-up over the serial run", rows);
}

std::string timeline(const ModeResult& mode) {
  std::map<std::pair<int, int>, std::vector<Interval>> by_thread;
  for (const TaskRecord& task : mode.report.tasks) {
    by_thread[{task.rank, task.thread}].push_back(
        {task.start_seconds, task.start_seconds + task.seconds,
         fmt::format("{} frames from {}, {:.2f} s, on {}", task.frames, task.first_frame,
                     task.seconds, task.host)});
  }
  std::vector<BarRow> rows;
  rows.reserve(by_thread.size());
  for (const auto& [who, tasks] : by_thread)
    rows.push_back({fmt::format("rank {}, thread {}", who.first, who.second), tasks});
  return bar_chart(fmt::format("{} on {}, in seconds", mode.title, mode.report.device), rows);
}

std::string video_address(const std::filesystem::path& file) {
  if (FileStamp::of(file).size > kLargestEmbeddedVideo) return file.filename();
  std::vector<std::uint8_t> bytes;
  open_source(file)->read_all(bytes);
  std::vector<char> text(AV_BASE64_SIZE(bytes.size()));
  av_base64_encode(text.data(), static_cast<int>(text.size()), bytes.data(),
                   static_cast<int>(bytes.size()));
  return std::string("data:video/mp4;base64,") + text.data();
}

}  // namespace

std::string comparison_page(const Comparison& comparison) {
  const CompareOptions& options = comparison.options;
  std::vector<ModeResult> done = comparison.modes;
  std::erase_if(done,
                [](const ModeResult& mode) { return mode.outcome != ModeResult::Outcome::done; });

  std::string html = kHead;
  html += fmt::format(
      "<h1>reelfeed compare</h1>\n<p><code id=input>{}</code>: {} frames through "
      "<code>{}</code>.</p>\n",
      markup_text(options.input), done.front().report.frames, markup_text(options.ops));
  html += table(comparison) + "<h2>Speed-up</h2>\n" + speed_up_chart(done) +
          "<h2>Who worked when</h2>\n";
  for (const ModeResult& mode : done) html += timeline(mode);
  html += "<h2>Videos</h2>\n<div class=videos>\n";
  for (const ModeResult& mode : done) {
    html += fmt::format(
        "<figure><video controls muted src=\"{}\"></video><figcaption>{}</figcaption></figure>\n",
        video_address(std::filesystem::path(options.folder) / (mode.name + ".mp4")), mode.title);
  }
  return html + "</div>\n" + kPlayAll + "</html>\n";
}

}  // namespace reelfeed::bench
