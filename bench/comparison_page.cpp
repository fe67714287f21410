#include <fmt/core.h>
extern "C" {
#include <libavutil/base64.h>
}

#include <algorithm>
#include <map>

#include "bench/comparison.hpp"
#include "io/folder.hpp"
#include "io/input_file.hpp"

namespace reelfeed::bench {
namespace {

/// Browsers grow slow on pages much larger than four of these.
constexpr std::int64_t kLargestEmbeddedVideo = 8 << 20;

constexpr const char* kHead = R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>reelfeed compare</title><link rel="icon" href="data:,">
<style>
:root { color-scheme: light dark; --bar: #2f7ed8; --faint: #8883; }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 1100px; margin: 2em auto; padding: 0 1em; }
h2 { margin: 1.6em 0 .4em; } h3 { margin: 1em 0 .3em; font-size: 1em; }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; }
th, td { padding: .35em .7em; text-align: right; border-bottom: 1px solid var(--faint); }
th:first-child, td:first-child, td[colspan] { text-align: left; }
td:first-child { white-space: nowrap; } td[colspan], .quiet { opacity: .7; }
.rows { display: grid; grid-template-columns: 14em 1fr; gap: 2px .8em; align-items: center; }
.rows > span { text-align: right; font-size: 13px; white-space: nowrap; overflow: hidden; }
.track { position: relative; height: 18px; background: var(--faint); }
.track i { position: absolute; height: 100%; min-width: 1px; background: var(--bar);
           box-shadow: inset -1px 0 Canvas; }
.bar { display: flex; gap: .5em; white-space: nowrap; } .bar i { background: var(--bar); }
.axis { display: flex; justify-content: space-between; font-size: 13px; }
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

std::string escaped(std::string_view text) {
  std::string html;
  for (const char c : text) {
    const bool special = std::string_view("&<>\"'").find(c) != std::string_view::npos;
    html += special ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return html;
}

std::string table(const Comparison& comparison) {
  const auto rows = comparison.table();
  std::string html = "<table>\n";
  for (const auto& row : rows) {
    html += "<tr>";
    for (const std::string& cell : row) {
      const bool wide = row.size() < rows[0].size() && &cell == &row.back();
      html +=
          fmt::format("<{0}{1}>{2}</{0}>", &row == rows.data() ? "th" : "td",
                      wide ? fmt::format(" colspan={}", rows[0].size() - 1) : "", escaped(cell));
    }
    html += "</tr>\n";
  }
  return html +
         "</table>\n<p class=quiet>Seconds are from launch to exit. Efficiency is the speed-up "
         "over "
         "the number of working threads.</p>\n";
}

std::string chart(const std::vector<ModeResult>& modes) {
  const double best = std::ranges::max(modes, {}, &ModeResult::speed_up).speed_up;
  std::string html = "<h2>Speed-up</h2>\n<div class=rows id=chart>\n";
  for (const ModeResult& mode : modes) {
    html +=
        fmt::format("<span>{}</span><div class=bar><i style='width:{:.1f}%'></i>{:.2f}×</div>\n",
                    mode.title, 88 * mode.speed_up / best, mode.speed_up);
  }
  return html + "</div>\n";
}

std::string timeline(const ModeResult& mode) {
  const RunReport& report = mode.report;
  std::map<std::pair<int, int>, std::vector<const TaskRecord*>> by_thread;
  for (const TaskRecord& task : report.tasks) by_thread[{task.rank, task.thread}].push_back(&task);
  std::string html =
      fmt::format("<h3>{} <span class=quiet>on {}</span></h3>\n<div class='rows timeline'>\n",
                  mode.title, escaped(report.device));
  for (const auto& [who, tasks] : by_thread) {
    html += fmt::format("<span>rank {}, thread {}</span><div class=track>", who.first, who.second);
    for (const TaskRecord* task : tasks) {
      html += fmt::format(
          "<i style='left:{:.2f}%;width:{:.2f}%' title='{} frames from {}, {:.2f} s, on {}'></i>",
          100 * task->start_seconds / report.seconds, 100 * task->seconds / report.seconds,
          task->frames, task->first_frame, task->seconds, escaped(task->host));
    }
    html += "</div>\n";
  }
  return html +
         fmt::format(
             "<span></span><div class=axis><span>0</span><span>{:.2f} s</span></div>\n</div>\n",
             report.seconds);
}

std::string video_address(const std::filesystem::path& file) {
  if (FileStamp::of(file).size > kLargestEmbeddedVideo) return file.filename();
  std::vector<std::uint8_t> bytes;
  InputFile(file).read_all(bytes);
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
      escaped(options.input), done.front().report.frames, escaped(options.ops));
  html += table(comparison) + chart(done) + "<h2>Who worked when</h2>\n";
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
