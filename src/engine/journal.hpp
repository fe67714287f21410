// The record of a run, from which it can be resumed. docs/formats.md describes the file.
#pragma once
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "io/descriptor.hpp"

namespace reelfeed {

/// The first and last of some frame numbers.
using FrameRange = std::pair<std::int64_t, std::int64_t>;

/// What a job is, whoever runs it.
struct JobIdentity {
  std::map<std::string, std::string> settings;  ///< By flag.
  /// Each input's name, and a digest of the sizes and times of its files.
  std::vector<std::pair<std::string, std::string>> inputs;
};

/// The files that a source will become.
struct Claim {
  std::string folder{};  ///< Relative to the journal.
  std::string name{};
  bool numbered = false;
  std::vector<FrameRange> frames{};  ///< Every number in them is wanted.
  int threads = 1;                   ///< Of its encoders, whose output depends on it.
};

struct SourceHistory {
  Claim claim;
  std::vector<FrameRange> done{};  ///< The wanted frames in them are written.
  bool finished = false;
};

struct History {
  /// Nothing if the file is missing, or was cut off in its first line. A cut last line is left
  /// out. Throws OutputError if it is damaged or from a later release.
  static std::optional<History> read(const std::filesystem::path& file);

  JobIdentity job;
  bool overwrite = false;
  std::int64_t started_ns = 0;  ///< By the file system's clock.
  std::int64_t last_line_ns = 0;
  std::map<int, SourceHistory> sources;
  bool closed = false;  ///< The last run ended by itself, well or not.
  std::int64_t whole_bytes = 0;
};

/// Appends to a journal, and holds it against other runs. Any thread may call it.
class Journal {
 public:
  /// Throws OutputError if another run holds the file.
  explicit Journal(std::filesystem::path file);

  /// Call one of these two first.
  void start(const JobIdentity& job, bool overwrite);
  void continue_after(const History& history);

  void begin(int source, const Claim& claim);
  void done(int source, FrameRange frames);
  void finished(int source);
  void close();

  /// Whether a live run holds this journal.
  static bool is_held(const std::filesystem::path& file);

 private:
  void truncate(std::int64_t bytes);
  void append(const std::string& line);

  std::filesystem::path file_;
  Descriptor fd_;
  std::mutex mutex_;
  bool torn_ = false;
};

}  // namespace reelfeed
