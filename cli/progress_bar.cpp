#include "cli/progress_bar.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <utility>

namespace reelfeed::cli {
namespace {

constexpr double kRedrawSeconds = 0.1;
/// The rate is that of the last few seconds.
constexpr std::size_t kRecentDraws = 50;

std::string clock_text(double seconds) {
  const auto whole = static_cast<std::int64_t>(std::min(seconds, 1e9));
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

int terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

ProgressBar::ProgressBar() : enabled_(isatty(STDERR_FILENO) != 0) {}

void ProgressBar::show(const Progress& now) {
  if (!enabled_ || (!recent_.empty() && now.seconds - recent_.back().seconds < kRedrawSeconds))
    return;
  if (recent_.size() == kRecentDraws || (!recent_.empty() && recent_.back().frames == 0))
    recent_.pop_front();
  const Progress then = recent_.empty() ? Progress{} : recent_.front();
  recent_.push_back(now);

  const int columns = terminal_columns() - 1;
  std::string line = "starting";
  if (now.total > 0) {
    const double rate =
        static_cast<double>(now.frames - then.frames) / (now.seconds - then.seconds);
    const double done =
        std::min(1.0, static_cast<double>(now.frames) / static_cast<double>(now.total));
    const auto rest = static_cast<double>(std::max<std::int64_t>(now.total - now.frames, 0));
    const int width = std::clamp(columns - 56, 0, 40);
    line = fmt::format("[{:<{}}] {:3.0f}%  {}/{}  {:.0f} frames/s  {} left",
                       std::string(static_cast<std::size_t>(done * width), '#'), width, 100 * done,
                       now.frames, now.total, rate, rate > 0 ? clock_text(rest / rate) : "?");
  }
  std::fputs(fmt::format("\r{:.{}}\x1b[K", line, columns).c_str(), stderr);
  shown_ = true;
}

void ProgressBar::clear() {
  if (std::exchange(shown_, false)) std::fputs("\r\x1b[K", stderr);
}

}  // namespace reelfeed::cli
