#include "curate/manifest.hpp"

#include <fmt/core.h>

#include <cmath>
#include <filesystem>

#include "core/text.hpp"
#include "curate/text_files.hpp"
#include "input/manifest_columns.hpp"
#include "io/url.hpp"
#include "run/video_timeline.hpp"

namespace reelfeed {
namespace {

namespace fs = std::filesystem;
using Record = nlohmann::ordered_json;

double rounded_score(double score) { return std::round(score * 1000) / 1000; }

void add_facts(Record& record, const ScannedClip& clip) {
  const ClipScores& scores = clip.scores;
  record["source_start"] = clip.start;
  record["source_end"] = clip.end;
  record["first_frame"] = clip.range.first;
  record["stop_frame"] = clip.range.second;
  record["brightness"] = rounded_score(scores.brightness);
  record["motion"] = scores.motion ? Record(rounded_score(*scores.motion)) : Record();
  record["sharpness"] = rounded_score(scores.sharpness);
  record["hash"] = fmt::format("{:016x}", scores.hash);
}

/// A column whose name is taken gets "input_" before it.
std::string with_columns(Record record, const InputRow& row) {
  for (const auto& column : row.columns.items()) {
    std::string name = column.key();
    while (record.contains(name) || (name != column.key() && row.columns.contains(name)))
      name.insert(0, "input_");
    record[name] = column.value();
  }
  return record.dump(-1, ' ', false, Record::error_handler_t::replace);
}

/// Names files as a Loader looks for those of a table: relative to the table's folder.
class RelativeNames {
 public:
  explicit RelativeNames(const fs::path& table)
      : folder_(fs::weakly_canonical(fs::absolute(table).parent_path())) {}

  /// Links are followed in the folders, as ".." follows them. The file's own name is kept.
  std::string of(const std::string& name) {
    if (is_url(name)) return name;
    const fs::path file = fs::absolute(name);
    if (file.parent_path() != last_) {
      last_ = file.parent_path();
      way_ = fs::weakly_canonical(last_).lexically_proximate(folder_);
    }
    return (way_ / file.filename()).lexically_normal();
  }

 private:
  fs::path folder_;
  fs::path last_;
  fs::path way_;
};

}  // namespace

void apply_manifest_columns(InputRow& row, double image_rate) {
  if (!row.columns.contains("source_start") || !row.columns.contains("stop_frame")) return;
  const auto take = [&](const char* name) {
    const Record cell = row.columns.value(name, Record());
    row.columns.erase(name);
    return cell.is_number() ? cell.get<double>() : -1;
  };
  const double number = take(kClassNumberColumn);
  const Record label = row.columns.value(row.label_column, Record());
  if (number >= 0 && number <= INT32_MAX && label.is_string() && label != "-1") {
    row.found_label = {label.get<std::string>(), Label::From::numbered_name,
                       static_cast<std::int64_t>(number)};
  }
  if (const double rate = take(kImageRateColumn); rate > 0 && !row.in_frames) {
    row.source.excerpt.start *= rate / image_rate;
    row.source.excerpt.end *= rate / image_rate;
  }
}

std::string sample_json(const CuratedClip& clip, std::optional<std::size_t> frame) {
  Record record{{"source", clip.row->source.name}};
  if (frame) {
    record["frame"] = clip.scanned->frames[*frame].first;
    record["time"] = clip.scanned->frames[*frame].second;
  }
  add_facts(record, *clip.scanned);
  return with_columns(std::move(record), *clip.row);
}

void write_manifest(const Curation& curation, std::span<const CuratedClip> clips,
                    const RowClasses& classes) {
  RelativeNames sources(curation.options.manifest);
  RelativeNames outputs(curation.options.manifest);
  const bool in_shards = curation.output == Curation::Output::shards;
  const bool as_videos =
      in_shards ? !curation.has_frames_as_samples()
                : is_one_of(extension_of(curation.files.name), " .mp4 .mkv .mov .webm ");
  const Record image_rate =
      curation.run.rate ? Record(exact_rate(*curation.run.rate).value()) : Record();
  write_durably(curation.options.manifest, [&](StagedFile& file) {
    for (const CuratedClip& clip : clips) {
      if (clip.failed) continue;
      const ScannedClip& scanned = *clip.scanned;
      const std::string source = sources.of(full_name(clip.row->source));
      const bool written = !clip.output.empty();
      const std::string output = written ? outputs.of(clip.output) : "";
      Record record{{"path", source}, {"start", scanned.start}, {"end", scanned.end}};
      if (written && as_videos) {
        record["path"] =
            in_shards ? fmt::format("{}/{}.{}", output, clip.name, curation.options.shard_format)
                      : output;
        record["start"] = record["end"] = nullptr;
      }
      record["output"] = written ? Record(output) : Record();
      if (in_shards) record["key"] = written ? Record(clip.name) : Record();
      record["source"] = source;
      add_facts(record, scanned);
      record[kDroppedColumn] = clip.is_kept() ? Record() : Record(scanned.dropped);
      if (!classes.names().empty()) record[kClassNumberColumn] = classes.number_of(*clip.row);
      if (!image_rate.is_null()) {
        const bool of_images = !clip.row->source.images.empty() && !record["start"].is_null();
        record[kImageRateColumn] = of_images ? image_rate : Record();
      }
      file.append(with_columns(std::move(record), *clip.row) + "\n");
    }
  });
}

}  // namespace reelfeed
