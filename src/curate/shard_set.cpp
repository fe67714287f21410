#include "curate/shard_set.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/arithmetic.hpp"
#include "core/digest.hpp"
#include "curate/clip_names.hpp"
#include "curate/manifest.hpp"
#include "curate/text_files.hpp"
#include "io/byte_source.hpp"
#include "io/folder.hpp"
#include "io/tar_writer.hpp"
#include "run/job_identity.hpp"
#include "run/output_plan.hpp"

namespace reelfeed {
namespace {

namespace fs = std::filesystem;

constexpr int kShardRecordVersion = 1;
constexpr std::int64_t kBlockBytes = 512;
/// Two empty blocks end a tar file.
constexpr std::int64_t kEmptyShardBytes = 2 * kBlockBytes;

std::string video_digest(const CuratedClip& clip) {
  return long_digest(fs::path(full_name(clip.row->source)).lexically_normal().native());
}

/// A header and the content. A name of over 100 bytes is a member of its own before them.
std::int64_t member_bytes(const std::string& name, std::int64_t size) {
  return (name.size() > 100 ? member_bytes("", std::ssize(name) + 1) : 0) + kBlockBytes +
         round_up(size, kBlockBytes);
}

std::set<std::int64_t> numbers_in(const fs::path& folder, const NamePattern& pattern) {
  std::set<std::int64_t> numbers;
  std::error_code missing;
  for (const std::string& name : list_folder(folder, missing)) {
    if (const auto number = pattern.number(name)) numbers.insert(*number);
  }
  return numbers;
}

std::map<std::string, std::string> shard_flags(const Curation& curation) {
  auto flags = shaping_settings(curation.settings(CurationPass::write));
  flags["--shard-size"] = std::to_string(curation.options.shard_bytes);
  flags["--shard-format"] = curation.options.shard_format;
  if (!curation.function.empty()) flags["fn"] = curation.function;
  return flags;
}

}  // namespace

/// Consecutive samples of one clip in a shard.
struct SampleRun {
  std::string clip;
  std::size_t first = 0;
  std::size_t stop = 0;
  std::string video;  ///< A digest of its source's full name.
  std::string name;   ///< That source's `{path}`.
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SampleRun, clip, first, stop, video, name)

struct ShardSet::Record {
  static Record read(const fs::path& file) {
    Record record;
    read_json_lines(file, [&](const nlohmann::json& stored) {
      if (stored.at("version") != kShardRecordVersion)
        throw OutputError(file, "is from a later release of reelfeed");
      stored.at("size").get_to(record.stamp.size);
      stored.at("modified_ns").get_to(record.stamp.modified_ns);
      stored.at("content").get_to(record.content);
      stored.at("flags").get_to(record.flags);
      record.classes = stored.value("classes", "");
      stored.at("samples").get_to(record.samples);
    });
    return record;
  }

  void write(const fs::path& file) const {
    const nlohmann::json stored{{"version", kShardRecordVersion},
                                {"size", stamp.size},
                                {"modified_ns", stamp.modified_ns},
                                {"content", content},
                                {"flags", flags},
                                {"classes", classes},
                                {"samples", samples}};
    write_durably(file, [&](StagedFile& staged) { staged.append(stored.dump() + "\n"); });
  }

  FileStamp stamp;
  std::uint32_t content = 0;
  std::map<std::string, std::string> flags;
  std::string classes;  ///< A digest of their names, on which the numbers in the shard depend.
  std::vector<SampleRun> samples;
};

ShardSet::ShardSet(const Curation& curation, std::span<const Source> sources,
                   const RowClasses& classes)
    : curation_(curation),
      classes_(classes),
      classes_digest_(long_digest(fmt::format("{}", fmt::join(classes.names(), "\n")))),
      pattern_(NamePattern::parse(curation.shard_pattern).value()),
      records_(curation.work / "shards"),
      recorded_(numbers_in(records_, NamePattern::parse("%d.json").value())) {
  const Existing existing = curation.run.existing;
  const std::set<std::int64_t> present = numbers_in(curation.folder, pattern_);
  std::vector<fs::path> files;
  files.reserve(present.size());
  for (const std::int64_t number : present) files.push_back(shard_path(number));
  refuse_inputs(files, sources);
  for (const std::int64_t number : present) {
    const bool own = recorded_.contains(number);
    if (existing != Existing::overwrite && (existing != Existing::resume || !own)) {
      throw OutputError(shard_path(number),
                        fmt::format("exists already; use --overwrite to replace it{}",
                                    own ? ", or --resume to do only what is missing" : ""));
    }
    if (!own) foreign_.insert(number);
  }
  if (existing == Existing::resume) {
    check_job();
    return;
  }
  while (!recorded_.empty()) remove_shard(*recorded_.begin());
  std::error_code missing;
  fs::remove_all(curation.work / "samples", missing);
}

void ShardSet::check_job() const {
  if (recorded_.empty()) return;
  const Record record = Record::read(record_path(*recorded_.begin()));
  if (const auto change = changed_setting({record.flags, {}}, {shard_flags(curation_), {}})) {
    throw OutputError(
        curation_.run.output,
        fmt::format("cannot resume, since {}; use --overwrite to start again", *change));
  }
}

fs::path ShardSet::shard_path(std::int64_t number) const {
  return curation_.folder / pattern_.name(number);
}

fs::path ShardSet::record_path(std::int64_t number) const {
  return records_ / fmt::format("{}.json", number);
}

/// The shard goes first, as one without a record would pass for another job's.
void ShardSet::remove_shard(std::int64_t number) {
  for (const fs::path& file : {shard_path(number), record_path(number)}) {
    std::error_code error;
    fs::remove(file, error);
    if (error) throw OutputError(file, "cannot be replaced: " + error.message());
  }
  recorded_.erase(number);
}

bool ShardSet::is_whole(std::int64_t number, const Record& record) const {
  const FileStamp stamp = FileStamp::of(shard_path(number));
  // Damage makes no file longer.
  if (stamp.size > record.stamp.size) {
    throw OutputError(shard_path(number),
                      "exists already, and is not as reelfeed wrote it; remove it to have it made "
                      "again, or use --overwrite to start again");
  }
  return stamp == record.stamp || (stamp.size == record.stamp.size &&
                                   Fingerprint::of(shard_path(number)).content == record.content);
}

std::size_t ShardSet::samples_of(const CuratedClip& clip) const {
  return curation_.has_frames_as_samples() ? clip.scanned->frames.size() : 1;
}

/// Keeping them would leave samples that the manifest lacks, or that a renamed video has twice.
/// Removing them could lose the only copy.
void ShardSet::refuse_orphans(const std::function<bool(const SampleRun&)>& is_orphan) const {
  constexpr std::size_t kMostNamed = 10;
  std::vector<std::string> shards;
  std::string video;
  for (const std::int64_t number : recorded_) {
    const Record record = Record::read(record_path(number));
    const auto orphan = std::ranges::find_if(record.samples, is_orphan);
    if (orphan == record.samples.end() || !FileStamp::of(shard_path(number)).exists()) continue;
    if (shards.empty()) video = orphan->name;
    shards.push_back(shard_path(number));
  }
  if (shards.empty()) return;
  const std::size_t named = std::min(shards.size(), kMostNamed);
  throw OutputError(
      curation_.run.output,
      fmt::format(
          "cannot resume, since the samples of {} would be lost or left over, as that video is no "
          "longer an input or cannot be read; put it back, or remove {}{} to go on without such "
          "videos",
          video, fmt::join(std::span(shards).first(named), ", "),
          named < shards.size() ? fmt::format(" and {} more shards", shards.size() - named) : ""));
}

std::vector<CuratedClip*> ShardSet::resume(std::span<CuratedClip> clips) {
  std::map<std::string_view, CuratedClip*> by_id;
  std::set<std::string> videos;
  for (CuratedClip& clip : clips) {
    videos.insert(video_digest(clip));
    if (!clip.is_kept()) continue;
    // The scores are left out, as they differ slightly between devices.
    const auto [first, stop] = clip.scanned->range;
    const std::string columns =
        clip.row->columns.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
    ids_[&clip] = content_digest(clip.row->source,
                                 fmt::format("{} {} {} {}", clip.name, first, stop, columns));
    by_id[ids_[&clip]] = &clip;
    done_[&clip].resize(samples_of(clip));
  }
  const auto is_wanted = [&](const SampleRun& run) {
    if (!by_id.contains(run.clip)) return false;
    const std::vector<bool>& done = done_[by_id[run.clip]];
    return run.first < run.stop && run.stop <= done.size() && !done[run.first];
  };
  refuse_orphans([&](const SampleRun& run) {
    return !by_id.contains(run.clip) && !videos.contains(run.video);
  });
  for (const std::int64_t number : std::set(recorded_)) {
    const Record record = Record::read(record_path(number));
    if (!is_whole(number, record) || record.classes != classes_digest_ ||
        !std::ranges::all_of(record.samples, is_wanted)) {
      remove_shard(number);
      continue;
    }
    for (const SampleRun& run : record.samples) {
      CuratedClip& clip = *by_id[run.clip];
      for (std::size_t i = run.first; i < run.stop; ++i) done_[&clip][i] = true;
      if (run.first == 0) clip.output = shard_path(number);
      const Scene range = clip.scanned->range;
      resumed_frames_ += curation_.has_frames_as_samples()
                             ? static_cast<std::int64_t>(run.stop - run.first)
                             : range.second - range.first;
    }
  }
  std::vector<CuratedClip*> missing;
  for (CuratedClip& clip : clips) {
    if (clip.is_kept() && std::ranges::count(done_[&clip], false) > 0) missing.push_back(&clip);
  }
  return missing;
}

std::string ShardSet::staged_name(const CuratedClip& clip) const { return ids_.at(&clip); }

std::string ShardSet::key_of(const Sample& sample) const {
  const CuratedClip& clip = *sample.clip;
  return curation_.has_frames_as_samples()
             ? fmt::format("{}_{:06}", clip.name, clip.scanned->frames[sample.frame].first)
             : clip.name;
}

std::vector<std::pair<std::string, std::string>> ShardSet::texts_of(const Sample& sample) const {
  auto texts = classes_.files_of(*sample.clip->row);
  texts.emplace(texts.begin(), ".json",
                curation_.has_frames_as_samples() ? sample_json(*sample.clip, sample.frame)
                                                  : sample_json(*sample.clip));
  return texts;
}

fs::path ShardSet::file_of(const Sample& sample) const {
  std::string name = staged_name(*sample.clip);
  if (curation_.has_frames_as_samples())
    name += fmt::format("/{}", sample.clip->scanned->frames[sample.frame].first);
  return curation_.work / "samples" / (name + "." + curation_.options.shard_format);
}

std::int64_t ShardSet::bytes_of(const Sample& sample) const {
  const std::string key = key_of(sample);
  std::int64_t bytes =
      member_bytes(key + "." + curation_.options.shard_format, FileStamp::of(file_of(sample)).size);
  for (const auto& [extension, text] : texts_of(sample))
    bytes += member_bytes(key + extension, std::ssize(text));
  return bytes;
}

void ShardSet::write(std::span<CuratedClip* const> clips, const std::function<void()>& poll) {
  std::vector<std::vector<Sample>> shards;
  std::int64_t filled = 0;
  for (CuratedClip* clip : clips) {
    poll();
    for (std::size_t i = 0; i < samples_of(*clip) && !clip->failed; ++i) {
      const Sample sample{clip, i};
      // `--keep-going` leaves out damaged frames.
      if (done_[clip][i] || (curation_.run.keep_going && !FileStamp::of(file_of(sample)).exists()))
        continue;
      const std::int64_t bytes = bytes_of(sample);
      if (shards.empty() || std::cmp_greater(filled + bytes, curation_.options.shard_bytes)) {
        shards.emplace_back();
        filled = kEmptyShardBytes;
      }
      shards.back().push_back(sample);
      filled += bytes;
    }
  }
  if (!foreign_.empty() && *foreign_.rbegin() >= std::ssize(shards)) {
    throw OutputError(shard_path(*foreign_.rbegin()),
                      "is a shard of another job, and would be mixed with this job's; remove the "
                      "old shards, then use --resume");
  }
  std::int64_t number = 0;
  for (const std::vector<Sample>& samples : shards) {
    while (recorded_.contains(number)) ++number;
    write_shard(number, samples, poll);
  }
  std::error_code ignored;
  fs::remove_all(curation_.work / "samples", ignored);
}

void ShardSet::write_shard(std::int64_t number, std::span<const Sample> samples,
                           const std::function<void()>& poll) {
  // What a killed run leaves in that folder is removed with it.
  StagedFile file(curation_.work / "samples", shard_path(number));
  TarWriter tar(file);
  Record record;
  for (const Sample& sample : samples) {
    poll();
    const std::string key = key_of(sample);
    const auto content = open_source(file_of(sample));
    tar.add(key + "." + curation_.options.shard_format, *content, 0, content->size());
    for (const auto& [extension, text] : texts_of(sample))
      tar.add(key + extension, bytes_of_text(text));
    const std::string& id = ids_.at(sample.clip);
    auto& runs = record.samples;
    if (runs.empty() || runs.back().clip != id || runs.back().stop != sample.frame) {
      runs.push_back({id, sample.frame, sample.frame, video_digest(*sample.clip),
                      sample.clip->row->source.relative_path});
    }
    ++runs.back().stop;
  }
  tar.finish();
  file.sync();
  record.stamp = FileStamp::of(file.temporary());
  record.content = Fingerprint::of(file.temporary()).content;
  record.flags = shard_flags(curation_);
  record.classes = classes_digest_;
  if (foreign_.contains(number)) remove_shard(number);
  record.write(record_path(number));
  file.commit(false);
  recorded_.insert(number);
  std::error_code ignored;
  for (const Sample& sample : samples) {
    if (sample.clip->output.empty() || sample.frame == 0) sample.clip->output = shard_path(number);
    fs::remove(file_of(sample), ignored);
  }
}

}  // namespace reelfeed
