#include "run/journal.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <thread>

#include "core/digest.hpp"
#include "io/folder.hpp"
#include "io/staged_file.hpp"
#include "reelfeed/error.hpp"
#include "run/fingerprint_json.hpp"

namespace reelfeed {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JobInput, name, place, stamps)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JobIdentity, settings, inputs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Claim, folder, name, numbered, frames, threads)

namespace {

using nlohmann::json;

constexpr int kVersion = 2;

/// File names need not be UTF-8, but JSON must be. Each byte is stored as one character.
std::string line_of(const json& record) {
  json stored = record;
  const auto widen = [](json& value, const auto& self) -> void {
    if (value.is_structured()) {
      for (json& part : value) self(part, self);
    } else if (value.is_string()) {
      std::string wide;
      for (const unsigned char byte : value.get<std::string>()) {
        if (byte >= 128) wide += static_cast<char>(0xC0 | byte >> 6);
        wide += static_cast<char>(byte >= 128 ? byte & 0xBF : byte);
      }
      value = wide;
    }
  };
  widen(stored, widen);
  return stored.dump(-1, ' ', true) + "\n";
}

json record_of(const std::string& line) {
  return json::parse(line, [](int /*depth*/, json::parse_event_t event, json& value) {
    // No field is a fraction, and one too large for an integer could not be converted.
    if (value.is_number_float()) throw std::range_error("not an integer");
    if (event != json::parse_event_t::value || !value.is_string()) return true;
    std::string narrow;
    int lead = 0;
    for (const unsigned char byte : value.get<std::string>()) {
      if (byte >= 0xC0) {
        lead = (byte & 1) << 6;
      } else {
        narrow += static_cast<char>(byte >= 128 ? byte | lead : byte);
      }
    }
    value = narrow;
    return true;
  });
}

json first_record(const JobIdentity& job, bool overwrite, bool classic, std::int64_t time_ns) {
  return {{"format", "reelfeed-journal"}, {"version", kVersion}, {"job", job},
          {"overwrite", overwrite},       {"classic", classic},  {"started_ns", time_ns}};
}

std::string resumed_line(std::int64_t ended_ns, std::int64_t started_ns) {
  return line_of({{"resumed", true}, {"ended_ns", ended_ns}, {"started_ns", started_ns}});
}

/// The lines from which History::read() gives this source back.
std::string lines_of(int index, const SourceHistory& source) {
  json begin{{"begin", index}, {"claim", source.claim}};
  if (source.from_version_1) begin["version"] = 1;
  std::string lines = line_of(begin);
  const bool numbered = source.claim.numbered;
  for (const FrameRange& frames : source.done) {
    json done{{"done", index}, {"frames", frames}};
    if (numbered) {
      // A frame that was written again has several fingerprints, of which the last counts.
      const auto frame_of = [](const auto& file) { return file.first; };
      for (auto file = std::ranges::lower_bound(source.files, frames.first, {}, frame_of);
           file != source.files.end() && file->first <= frames.second; ++file) {
        if (&file->second == source.fingerprint(file->first))
          done["files"].push_back(fingerprint_json(file->second));
      }
      // Fingerprints are told apart by their order, so a list with gaps would be misread.
      if (done.contains("files") && std::ssize(done["files"]) != source.claim.count_in(frames))
        done.erase("files");
    } else if (const Fingerprint* image = source.fingerprint(0); image && !source.finished) {
      done["files"].push_back(fingerprint_json(*image));
    }
    lines += line_of(done);
  }
  if (!source.finished) return lines;
  json finished{{"finished", index}};
  if (const Fingerprint* file = source.fingerprint(0); file && !numbered)
    finished["file"] = fingerprint_json(*file);
  return lines + line_of(finished);
}

std::string lines_of(const History& history) {
  const auto& runs = history.earlier_runs;
  const auto start_of = [&](std::size_t run) {
    return run < runs.size() ? runs[run].first : history.started_ns;
  };
  json first = first_record(history.job, history.overwrite, history.classic, start_of(0));
  if (!history.former.empty()) first["former"] = history.former;
  std::string lines = line_of(first);
  for (std::size_t run = 0; run < runs.size(); ++run)
    lines += resumed_line(runs[run].second, start_of(run + 1));
  for (const auto& [index, source] : history.sources) lines += lines_of(index, source);
  return lines;
}

History history_of(const json& first) {
  History history{.version = first.at("version"),
                  .overwrite = first.at("overwrite"),
                  .classic = first.value("classic", false),
                  .started_ns = first.at("started_ns")};
  const json& job = first.at("job");
  if (history.version > 1) {
    job.get_to(history.job);
    if (first.contains("former")) first["former"].get_to(history.former);
    return history;
  }
  job.at("settings").get_to(history.job.settings);
  for (const json& input : job.at("inputs"))
    history.job.inputs.push_back(JobInput::of(input.at(0), input.at(1)));
  return history;
}

/// Checks a claim from the journal. Its files may get removed, so they must lie in the journal's
/// folder.
Claim checked_claim(Claim claim) {
  const std::filesystem::path path = claim.path();
  bool sound = path.is_relative() && std::count(path.begin(), path.end(), "..") == 0;
  std::int64_t next = 0;
  for (const auto& [first, last] : claim.frames) {
    sound = sound && first >= next && last >= first && last < INT64_MAX;
    if (sound) next = last + 1;
  }
  if (!sound) throw std::range_error("not a claim");
  return claim;
}

void add_done(const json& record, SourceHistory& source) {
  std::int64_t frame = source.done.emplace_back(record.at("frames").get<FrameRange>()).first;
  if (!record.contains("files")) return;
  const std::vector<FrameRange>& wanted = source.claim.frames;
  for (const json& file : record["files"]) {
    const auto range = std::ranges::lower_bound(wanted, frame, {}, &FrameRange::second);
    if (range == wanted.end()) throw std::range_error("too many files");
    frame = std::max(frame, range->first);
    source.files.emplace_back(source.claim.numbered ? frame : 0, fingerprint_of(file));
    ++frame;
  }
}

void apply(const json& record, History& history) {
  history.closed = record.contains("closed");
  if (record.contains("begin")) {
    history.sources[record["begin"]] = {
        .claim = checked_claim(record.at("claim")),
        .from_version_1 = record.value("version", history.version) == 1};
  } else if (record.contains("confirmed")) {
    history.sources.at(record["confirmed"]).from_version_1 = false;
  } else if (record.contains("done")) {
    add_done(record, history.sources.at(record["done"]));
  } else if (record.contains("finished")) {
    SourceHistory& source = history.sources.at(record["finished"]);
    source.finished = true;
    if (record.contains("file")) source.files.emplace_back(0, fingerprint_of(record["file"]));
  } else if (record.contains("resumed") && history.version > 1) {
    history.earlier_runs.emplace_back(history.started_ns,
                                      record.at("ended_ns").get<std::int64_t>());
    history.started_ns = record.at("started_ns");
  }
}

bool any_has(std::span<const FrameRange> sorted, std::int64_t frame) {
  const auto after = std::ranges::upper_bound(sorted, frame, {}, &FrameRange::first);
  return after != sorted.begin() && frame <= std::prev(after)->second;
}

/// On a file system without locks, this always succeeds.
bool try_lock(const Descriptor& fd) {
  return flock(fd.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

}  // namespace

JobInput JobInput::of(const std::string& absolute_path, std::string digest_of_stamps) {
  return {std::filesystem::path(absolute_path).filename(), digest(absolute_path),
          std::move(digest_of_stamps), absolute_path};
}

bool Claim::has(std::int64_t frame) const { return !numbered || any_has(frames, frame); }

std::int64_t Claim::count_in(FrameRange range) const {
  std::int64_t count = 0;
  for (auto wanted = std::ranges::lower_bound(frames, range.first, {}, &FrameRange::second);
       wanted != frames.end() && wanted->first <= range.second; ++wanted) {
    count += std::min(wanted->second, range.second) - std::max(wanted->first, range.first) + 1;
  }
  return count;
}

bool SourceHistory::is_done(std::int64_t frame) const {
  return claim.numbered ? finished || any_has(done, frame) : !done.empty();
}

const Fingerprint* SourceHistory::fingerprint(std::int64_t frame) const {
  const auto after = std::ranges::upper_bound(files, frame, {}, [](auto& f) { return f.first; });
  return after != files.begin() && std::prev(after)->first == frame ? &std::prev(after)->second
                                                                    : nullptr;
}

History History::lost(const JobIdentity& identity, std::int64_t modified_ns) {
  return {.job = identity, .started_ns = modified_ns - kUnloggedNs, .last_line_ns = modified_ns};
}

const JobInput* History::input(int number) const {
  const std::ptrdiff_t own = std::ssize(job.inputs);
  if (number < 0 || number >= own + std::ssize(former)) return nullptr;
  return number < own ? &job.inputs[number] : &former[number - own];
}

bool History::was_running(std::int64_t time_ns) const {
  return (time_ns >= started_ns && time_ns <= end_of_last_run()) ||
         std::ranges::any_of(earlier_runs, [&](const auto& run) {
           return time_ns >= run.first && time_ns <= run.second;
         });
}

bool History::may_be_unsynced(std::int64_t time_ns) const {
  // Linux writes a file back within about half a minute.
  constexpr std::int64_t kWritebackNs = 600'000'000'000;
  return time_ns + kWritebackNs > last_line_ns ||
         std::ranges::any_of(earlier_runs, [&](const auto& run) {
           return time_ns + kWritebackNs > run.second && time_ns <= run.second;
         });
}

std::optional<History> History::read(const std::filesystem::path& file) {
  std::ifstream in(file);
  std::optional<History> history;
  int number = 1;
  for (std::string line; std::getline(in, line) && !in.eof(); ++number) {
    if (line.find('\0') != std::string::npos) break;  // A power cut can leave zeros.
    try {
      const json record = record_of(line);
      if (history) {
        apply(record, *history);
      } else if (record.at("version") > kVersion) {
        throw OutputError(file, "this journal is from a later release of reelfeed");
      } else {
        history = history_of(record);
        history->last_line_ns = FileStamp::of(file).modified_ns;
      }
    } catch (const OutputError&) {
      throw;
    } catch (const std::exception&) {
      throw OutputError(
          file,
          fmt::format("line {} of this journal is damaged; start again with --overwrite", number));
    }
    history->whole_bytes += std::ssize(line) + 1;
  }
  if (!history) return history;
  for (auto& [index, source] : history->sources) {
    std::ranges::sort(source.done);
    std::ranges::stable_sort(source.files, {}, [](auto& entry) { return entry.first; });
  }
  return history;
}

Journal::Journal(std::filesystem::path file)
    : file_(std::move(file)),
      fd_(open(file_.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666)) {
  if (!fd_) fail_to_write(file_.parent_path(), errno_text(), errno == ENOSPC || errno == EDQUOT);
  // A job that was just killed may take a moment to release its lock.
  for (int tries = 0; !try_lock(fd_); ++tries) {
    if (tries == 60)
      throw OutputError(file_.parent_path(), "another reelfeed is doing this same job");
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}

Journal::~Journal() {
  // A forked child shares the lock, so closing the file would not release it.
  if (getpid() == owner_) flock(fd_.get(), LOCK_UN);
}

bool Journal::is_held(const std::filesystem::path& file) {
  const Descriptor fd(open(file.c_str(), O_RDWR | O_CLOEXEC));
  if (!fd) return false;
  if (!try_lock(fd)) return true;
  flock(fd.get(), LOCK_UN);  // Another thread may have forked meanwhile.
  return false;
}

void Journal::start(const JobIdentity& job, bool overwrite, bool classic) {
  truncate(0);
  append(line_of(first_record(job, overwrite, classic, now())));
}

void Journal::continue_after(const History& history) {
  const std::int64_t time_ns = now();
  const std::string resumed = resumed_line(std::min(history.end_of_last_run(), time_ns), time_ns);
  if (history.version < kVersion || history.renumbered) return replace(lines_of(history) + resumed);
  truncate(history.whole_bytes);
  append(resumed);
}

void Journal::replace(const std::string& lines) {
  StagedFile staged(file_.parent_path(), file_);
  staged.append(lines);
  staged.sync();
  Descriptor fd(open(staged.temporary().c_str(), O_RDWR | O_APPEND | O_CLOEXEC));
  if (!fd || !try_lock(fd)) fail_to_write(file_, errno_text(), false);
  staged.commit(true);
  replaced_ = std::exchange(fd_, std::move(fd));
}

void Journal::begin(int source, const Claim& claim) {
  append(line_of({{"begin", source}, {"claim", claim}}));
}

void Journal::confirm(int source) { append(line_of({{"confirmed", source}})); }

void Journal::done(int source, FrameRange frames, std::span<const Fingerprint> files) {
  json record{{"done", source}, {"frames", frames}};
  for (const Fingerprint& file : files) record["files"].push_back(fingerprint_json(file));
  append(line_of(record));
}

void Journal::finished(int source, const std::optional<Fingerprint>& video) {
  json record{{"finished", source}};
  if (video) record["file"] = fingerprint_json(*video);
  append(line_of(record));
}

void Journal::close() { append(line_of({{"closed", true}})); }

std::int64_t Journal::now() const {
  futimens(fd_.get(), nullptr);
  return FileStamp::of(file_).modified_ns;
}

void Journal::truncate(std::int64_t bytes) {
  if (ftruncate(fd_.get(), bytes) != 0) fail_to_write(file_, errno_text(), false);
}

void Journal::append(const std::string& line) {
  const std::lock_guard lock(mutex_);
  // After a partial write, as on a full disk, appending would leave a damaged line in the middle.
  if (std::exchange(torn_, true)) fail_to_write(file_, "an earlier write failed", true);
  write_all(fd_.get(), bytes_of_text(line), file_);
  torn_ = false;
}

}  // namespace reelfeed
