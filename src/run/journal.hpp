// The record of a run, from which it can be resumed. docs/formats.md describes the file.
#pragma once
#include <unistd.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "io/descriptor.hpp"
#include "run/fingerprint.hpp"

namespace reelfeed {

/// The first and last of some frame numbers.
using FrameRange = std::pair<std::int64_t, std::int64_t>;

struct JobInput {
  static JobInput of(const std::string& absolute_path, std::string digest_of_stamps);

  std::string name;    ///< Without its folder.
  std::string place;   ///< A digest of `path`.
  std::string stamps;  ///< A digest of the names, sizes and times of its files.
  std::string path{};  ///< Not stored, as the journal may be shared along with the output.
};

/// The settings and inputs that identify a job, on whatever machine it runs.
struct JobIdentity {
  std::map<std::string, std::string> settings;  ///< By flag.
  std::vector<JobInput> inputs;
};

/// The output file or pattern that a job has reserved for one source.
struct Claim {
  std::filesystem::path path() const { return std::filesystem::path(folder) / name; }
  /// Whether the file of this number is wanted. An unnumbered one always is.
  bool has(std::int64_t frame) const;
  /// How many wanted frames lie in the range.
  std::int64_t count_in(FrameRange range) const;

  std::string folder{};  ///< Relative to the journal.
  std::string name{};
  bool numbered = false;
  std::vector<FrameRange> frames{};  ///< Every number in them is wanted.
  int threads = 1;                   ///< The encoders' thread count, on which their output depends.
};

/// What the journal says of one source. An unnumbered file counts as frame 0.
struct SourceHistory {
  bool is_done(std::int64_t frame) const;
  /// Null if the journal has none.
  const Fingerprint* fingerprint(std::int64_t frame) const;

  Claim claim;
  std::vector<FrameRange> done{};  ///< Sorted. The wanted frames in them are written.
  std::vector<std::pair<std::int64_t, Fingerprint>> files{};  ///< Sorted by frame, then by age.
  bool finished = false;
  bool from_version_1 = false;  ///< Begun by version 1, and not yet confirmed; see Journal.
};

/// The content of a journal. Its times are by the file system's clock.
struct History {
  /// A killed run may well have written files for this long after its last journal line.
  static constexpr std::int64_t kUnloggedNs = 60'000'000'000;

  /// Nothing if the file is missing, or was cut off in its first line. A cut last line is left
  /// out, and so is all from a zero byte on. Throws OutputError if it is damaged or from a later
  /// release.
  static std::optional<History> read(const std::filesystem::path& file);
  /// Stands in for a journal of this job that has lost all its lines.
  static History lost(const JobIdentity& identity, std::int64_t modified_ns);

  /// One of the job's inputs or a former one. Null for a number that a damaged journal made up.
  const JobInput* input(int number) const;
  std::int64_t end_of_last_run() const { return last_line_ns + (closed ? 0 : kUnloggedNs); }
  bool was_running(std::int64_t time_ns) const;
  /// Whether a power cut that ended a run could have lost the bytes of a file of this time.
  bool may_be_unsynced(std::int64_t time_ns) const;

  int version = 0;
  JobIdentity job{};
  /// Inputs that the job had before it was resumed without them, or before they changed. In
  /// `sources` they are numbered after the job's own.
  std::vector<JobInput> former{};
  bool overwrite = false;
  bool classic = false;         ///< A classic program began the job.
  std::int64_t started_ns = 0;  ///< Of the last run.
  std::int64_t last_line_ns = 0;
  std::vector<std::pair<std::int64_t, std::int64_t>>
      earlier_runs{};  ///< The start and end of each.
  std::map<int, SourceHistory> sources{};
  bool closed = false;  ///< The last run ended by itself, well or not.
  std::int64_t whole_bytes = 0;
  bool renumbered = false;  ///< The inputs are no longer those that the file lists.
};

/// Appends to a journal, and locks it against other runs. Any thread may call it.
class Journal {
 public:
  /// Throws OutputError if another run holds the file.
  explicit Journal(std::filesystem::path file);
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  ~Journal();

  /// Call one of these two first.
  void start(const JobIdentity& job, bool overwrite, bool classic);
  /// A journal of an earlier version is written anew, as is one whose history is `renumbered`.
  void continue_after(const History& history);

  void begin(int source, const Claim& claim);
  /// Records that the source's output from journal version 1 equals what would be written now.
  void confirm(int source);
  /// `files` has the fingerprints of the wanted frames, if they are images.
  void done(int source, FrameRange frames, std::span<const Fingerprint> files = {});
  void finished(int source, const std::optional<Fingerprint>& video = {});
  void close();

  /// Whether a live run holds this journal.
  static bool is_held(const std::filesystem::path& file);

 private:
  std::int64_t now() const;
  void truncate(std::int64_t bytes);
  void append(const std::string& line);
  /// Gives the journal new content in one step, so that a crash leaves the old or the new.
  void replace(const std::string& lines);

  std::filesystem::path file_;
  Descriptor fd_;
  Descriptor replaced_;  ///< It stays locked, since another run may be waiting for it.
  pid_t owner_ = getpid();
  std::mutex mutex_;
  bool torn_ = false;
};

}  // namespace reelfeed
