#include "pack/packer.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <future>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "core/host.hpp"
#include "core/require.hpp"
#include "core/text.hpp"
#include "curate/curator.hpp"
#include "io/byte_source.hpp"
#include "io/folder.hpp"
#include "io/name_pattern.hpp"
#include "pack/gop_structure.hpp"
#include "pack/other_files.hpp"
#include "pack/pack_sample.hpp"
#include "pack/set_indexing.hpp"
#include "run/frame_function.hpp"
#include "run/job.hpp"
#include "run/job_identity.hpp"
#include "run/report_file.hpp"
#include "sink/video_codecs.hpp"

namespace reelfeed {
namespace {

constexpr std::string_view kPackedName = "{path}.mp4";

void check_pack_options(const PackOptions& options) {
  const RunOptions& run = options.run;
  const Selection& selection = run.selection;
  require(!run.output.empty(), "no output is given; use -o");
  require(options.shard_bytes == 0 || options.writes_shards(),
          "--shard-size is for shards, such as -o 'shards/%05d.tar'");
  require(run.output != "-" && !is_video_name(run.output) &&
              (options.writes_shards() || !is_tar_name(run.output)) &&
              run.output.find("{path}") == std::string::npos &&
              run.output.find("{name}") == std::string::npos,
          run.output + ": the output of pack is a folder, such as -o packed/");
  require(options.size >= 0 && options.size % 2 == 0,
          "--size must be an even number, or 0 to keep each video's size");
  // Below 1, x264 is lossless, and then has no B-frames.
  require(!run.crf || (*run.crf >= 1 && *run.crf <= 51), "--crf must be from 1 to 51");
  require(run.hdr == RunOptions().hdr && run.depth == 0,
          "packed videos are SDR with 8 bits, so pack takes no hdr or depth");
  require(run.ops.empty() && run.codec.empty() && !selection.frames && !selection.count &&
              !selection.start && !selection.end,
          "pack keeps whole videos as H.264, so it takes no operations, codec or part of a video");
  if (!has_encoder("libx264")) {
    throw UsageError("pack needs x264, whose B-frames are what a reader skips; " +
                     how_to_get_x264());
  }
}

std::int64_t bytes_of_source(const Source& source) {
  if (source.images.empty() && !source.extent.archive.empty()) return source.extent.size;
  std::int64_t bytes = 0;
  for (const std::string& file : source.files())
    bytes += std::max<std::int64_t>(current_version(file, source.extent).size, 0);
  return bytes;
}

void warn(RunReport& report, const std::string& warning) {
  report.notes.push_back(warning);
  report.warnings.push_back(warning);
}

/// An empty folder would count as a class, so it stays only if the source has it too.
void remove_emptied_folders(const std::vector<std::string>& removed, const SetLayout& layout,
                            const std::filesystem::path& output) {
  for (const std::string& name : removed) {
    const std::filesystem::path file = name;
    std::error_code error;
    for (auto folder = file.parent_path(); !folder.empty(); folder = folder.parent_path()) {
      if (std::filesystem::exists(layout.root / folder, error) ||
          rmdir((output / folder).c_str()) != 0) {
        break;
      }
    }
  }
}

/// The sources that the run's messages say were skipped.
std::set<std::string> skipped_sources(const RunReport& report) {
  std::set<std::string> names;
  for (const std::string& why : report.skipped) {
    for (std::size_t end = 0; (end = why.find(": ", end)) != std::string::npos; ++end)
      names.insert(why.substr(0, end));
  }
  return names;
}

RunOptions with_packed_defaults(RunOptions run) {
  run.crf = run.crf.value_or(kPackedCrf);
  run.gop = run.gop.value_or(kPackedGop);
  return run;
}

Packing packing_of(const PackOptions& options) {
  return {options.size > 0 ? options.size : kLongestSide,
          packed_x264_parameters(options.fast_decode)};
}

}  // namespace

bool PackOptions::writes_shards() const {
  return extension_of(run.output) == ".tar" &&
         NamePattern::parse(std::filesystem::path(run.output).filename().string());
}

Curation packed_shards(const PackOptions& options) {
  check_pack_options(options);
  Curation curation({with_packed_defaults(options.run)}, {.shard_bytes = options.shard_bytes});
  curation.packing = packing_of(options);
  return curation;
}

PackReport report_of_shards(RunReport run) {
  PackReport report;
  report.run = std::move(run);
  return report;
}

Settings Packer::settings() {
  check_pack_options(options_);
  RunOptions run = with_packed_defaults(options_.run);
  run.output = std::filesystem::path(run.output) / kPackedName;
  settings_.emplace(std::move(run));
  settings_->packing = packing_of(options_);
  Settings for_run = *settings_;
  for_run.report.clear();  // conclude() writes it, when there is more to tell.
  for_run.find_sources = [this](Statistics& statistics) { return find_sources(statistics); };
  return for_run;
}

std::vector<Source> Packer::find_sources(Statistics& statistics) {
  const Settings& settings = settings_.value();
  const Existing existing = settings.options.existing;
  const EarlierSet& earlier = earlier_.emplace(settings);
  const SetLayout& layout = layout_.emplace(settings, earlier, statistics);
  const DerivedFiles& derived =
      derived_.emplace(settings.output.folder, existing == Existing::overwrite);
  moved_.emplace(settings, layout);
  std::vector<Source> sources;
  const auto add = [&](const SetVideo& video, std::string name) {
    sources.emplace_back(video.source).relative_path = std::move(name);
  };
  std::map<std::string, std::vector<const SetVideo*>> members;
  for (const SetVideo& video : layout.videos) {
    if (video.tar.empty()) {
      add(video, video.name.substr(0, video.name.rfind('.')));
    } else {
      members[video.tar].push_back(&video);
    }
  }
  const std::string settings_key = job_key({shaping_settings(settings), {}});
  for (auto& [name, videos] : members) {
    const std::filesystem::path file = settings.output.folder / name;
    refuse_inputs({&file, 1}, {&videos.front()->source, 1});
    if (existing == Existing::refuse && FileStamp::of(file).exists()) {
      throw OutputError(file,
                        "exists already; use --overwrite to replace it, or --resume to do only "
                        "what is missing");
    }
    PackedTar tar(std::move(videos), settings_key);
    if (tar.is_done(derived)) continue;
    for (const SetVideo* video : tar.videos()) add(*video, tar.staged_name(*video));
    unfinished_tars_.push_back(std::move(tar));
  }
  if (!sources.empty()) check_flags_against(sources, settings.options);
  if (!settings.report.empty()) check_report_file(settings.options, sources);
  earlier.take_over(layout);
  return sources;
}

PackReport Packer::conclude(RunReport run, const RunObserver& observer) {
  const auto start = Clock::now();
  const Progress ended{run.frames, run.frames, run.seconds};
  PackReport report;
  report.run = std::move(run);
  CancelToken cancel;
  auto work = std::async(std::launch::async, [&] { complete(report, cancel); });
  try {
    while (work.wait_for(kObserverInterval) != std::future_status::ready)
      notify(observer, {}, {ended.frames, ended.total, ended.seconds + seconds_since(start)});
  } catch (...) {
    cancel.stop();
    throw;
  }
  work.get();
  report.run.seconds += seconds_since(start);
  if (const auto& file = settings_.value().report; !file.empty())
    write_text_file(file, report.to_json());
  return report;
}

void Packer::complete(PackReport& report, CancelToken& cancel) {
  const Settings& settings = settings_.value();
  const SetLayout& layout = layout_.value();
  const std::filesystem::path& output = settings.output.folder;
  earlier_.value().record_flags(layout);
  derived_.value().sweep();
  for (const PackedTar& tar : unfinished_tars_) tar.gather(output, derived_.value(), cancel);

  const CopiedFiles copied = copy_other_files(layout, output, derived_.value(), cancel);
  report.copied_files = copied.count;
  for (const std::string& warning : copied.warnings) warn(report.run, warning);
  for (const std::string& failure : copied.failures) {
    if (!settings.options.keep_going) throw InputError(failure);
    report.run.skipped.push_back(failure);
  }

  const auto is_gone = [&](const std::string& name) { return layout.is_gone(name); };
  remove_emptied_folders(moved_.value().remove(), layout, output);
  remove_emptied_folders(derived_.value().remove_moved_copies(is_gone), layout, output);

  const int threads = settings.threads > 0 ? settings.threads : usable_cores();
  const IndexedSet indexed = write_set_index(layout, output, threads, cancel);
  if (const std::size_t count = indexed.leftovers.size(); count > 0) {
    warn(report.run,
         fmt::format(
             "{} has no source among the inputs, and stays in the set until you remove it{}",
             (output / indexed.leftovers.front()).string(),
             count > 1 ? fmt::format("; so do {} more, which --report lists", count - 1) : ""));
  }
  report.leftovers = indexed.leftovers;
  const std::set<std::string> skipped = skipped_sources(report.run);
  std::vector<const SetVideo*> packed;
  for (const SetVideo& video : layout.videos) {
    if (!indexed.bytes.contains(video.name)) continue;
    if (skipped.contains(video.source.name)) {
      warn(report.run, (output / video.name).string() +
                           " is from before its source changed, and stays in the set");
    }
    packed.push_back(&video);
    report.source_bytes += bytes_of_source(video.source);
  }
  report.videos = std::ssize(packed);
  for (const auto& video : indexed.bytes) report.packed_bytes += video.second;
  report.sample = compare_sample(packed, settings, cancel);
}

std::string PackReport::to_json() const {
  auto document = nlohmann::json::parse(run.to_json());
  auto& set = document["pack"] = {{"videos", videos},
                                  {"source_bytes", source_bytes},
                                  {"packed_bytes", packed_bytes},
                                  {"copied_files", copied_files},
                                  {"leftovers", leftovers},
                                  {"sample", nullptr}};
  if (sample) {
    set["sample"] = {{"videos", sample->videos},
                     {"psnr", sample->psnr},
                     {"pictures_before", sample->pictures_before},
                     {"pictures_after", sample->pictures_after}};
  }
  return document.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

PackReport pack(const PackOptions& options, const RunObserver& observer) {
  if (options.writes_shards())
    return report_of_shards(curate_here(packed_shards(options), observer));
  Packer packer(options);
  return packer.conclude(run(packer.settings(), observer, {usable_cores()}), observer);
}

}  // namespace reelfeed
