#pragma once
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "curate/clip.hpp"
#include "curate/curation.hpp"
#include "curate/row_classes.hpp"
#include "io/name_pattern.hpp"

namespace reelfeed {

struct SampleRun;

/// The WebDataset shards of a job. Their samples are first written as files in the work folder.
///
/// Before a shard gets its name, a record of its samples is on the disk. A resumed job keeps each
/// shard that fits its record and has no outdated sample, and makes new shards of all other
/// samples. So none is lost or doubled, wherever a run was killed. A job is not resumed while a
/// shard has samples of a video that is no longer an input.
class ShardSet {
 public:
  /// Throws OutputError if shards are in the way, and UsageError if one is an input. With
  /// `--overwrite`, it removes the shards of the earlier job.
  ShardSet(const Curation& curation, std::span<const Source> sources, const RowClasses& classes);

  /// Call it first. `clips` must outlive this object. Returns those that have samples to be made.
  std::vector<CuratedClip*> resume(std::span<CuratedClip> clips);
  /// The name under which the run is to write a clip's samples.
  std::string staged_name(const CuratedClip& clip) const;
  /// The frames of the samples that were in shards already.
  std::int64_t resumed_frames() const { return resumed_frames_; }

  /// Moves the samples of those that have not failed into shards, and sets each clip's output.
  /// `poll` is called between samples.
  void write(std::span<CuratedClip* const> clips, const std::function<void()>& poll);

 private:
  /// A clip, or one of its frames.
  struct Sample {
    CuratedClip* clip;
    std::size_t frame;
  };
  struct Record;

  std::filesystem::path shard_path(std::int64_t number) const;
  std::filesystem::path record_path(std::int64_t number) const;
  std::size_t samples_of(const CuratedClip& clip) const;
  std::string key_of(const Sample& sample) const;
  /// The extensions and contents of its files but for the video or image.
  std::vector<std::pair<std::string, std::string>> texts_of(const Sample& sample) const;
  std::filesystem::path file_of(const Sample& sample) const;
  std::int64_t bytes_of(const Sample& sample) const;

  void check_job() const;
  void refuse_orphans(const std::function<bool(const SampleRun&)>& is_orphan) const;
  void remove_shard(std::int64_t number);
  bool is_whole(std::int64_t number, const Record& record) const;
  void write_shard(std::int64_t number, std::span<const Sample> samples,
                   const std::function<void()>& poll);

  const Curation& curation_;
  const RowClasses& classes_;
  std::string classes_digest_;
  NamePattern pattern_;
  std::filesystem::path records_;
  std::set<std::int64_t> recorded_;
  std::set<std::int64_t> foreign_;  ///< Shards without a record, which `--overwrite` replaces.
  std::map<const CuratedClip*, std::string> ids_;
  std::map<const CuratedClip*, std::vector<bool>> done_;  ///< For each sample.
  std::int64_t resumed_frames_ = 0;
};

}  // namespace reelfeed
