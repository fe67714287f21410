#include "curate/curator.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/digest.hpp"
#include "curate/clip_frames.hpp"
#include "curate/clip_names.hpp"
#include "curate/contact_sheet.hpp"
#include "curate/input_rows.hpp"
#include "curate/manifest.hpp"
#include "curate/pass_reports.hpp"
#include "curate/scan_output.hpp"
#include "curate/shard_set.hpp"
#include "curate/stale_clips.hpp"
#include "io/folder.hpp"
#include "io/staged_file.hpp"
#include "plan/selection.hpp"
#include "reelfeed/wait_scope.hpp"
#include "run/job.hpp"
#include "run/journal.hpp"
#include "run/report_file.hpp"
#include "run/video_format.hpp"

namespace reelfeed {
namespace {

namespace fs = std::filesystem;

/// One source of a pass.
struct PassItem {
  CuratedClip* clip;
  std::string name;  ///< What `{path}` becomes, or empty for the video's own names.
};

std::string excerpt_text(const InputRow& row) {
  const Excerpt& excerpt = row.source.excerpt;
  if (excerpt.start == 0 && excerpt.end == 0) return "";
  return fmt::format("{} {} {}", excerpt.start, excerpt.end, row.in_frames ? "frames" : "s");
}

std::string range_text(const CuratedClip& clip) {
  return fmt::format("{}:{}", clip.scanned->range.first, clip.scanned->range.second);
}

class Curator {
 public:
  Curator(const Curation& curation, const RunPass& run_pass, const RunObserver& observer)
      : curation_(curation), run_pass_(run_pass), observer_(observer) {}

  RunReport run() {
    const WaitScope scope(poll_);
    FoundRows found = find_rows(curation_, statistics_, poll_);
    rows_ = std::move(found.rows);
    classes_.emplace(rows_, found.class_folders);
    for (const InputRow& row : rows_) clips_.push_back({&row});
    prepare();
    if (curation_.scans()) scan();
    name_clips(clips_, curation_);
    if (curation_.output == Curation::Output::files) write_files();
    if (curation_.output == Curation::Output::shards) write_shards();
    if (!curation_.options.manifest.empty()) {
      write_text_file(mark_of(curation_.options.manifest), "");
      write_manifest(curation_, clips_, *classes_);
    }
    if (!curation_.options.contact_sheet.empty()) make_contact_sheet();
    return conclude();
  }

 private:
  /// A file that shows that this job has written the manifest or sheet, which `--resume` replaces.
  fs::path mark_of(const std::string& file) const {
    return curation_.work / ("wrote-" + digest(fs::path(file).filename().native()));
  }

  std::vector<Source> all_sources() const {
    std::vector<Source> sources;
    for (const InputRow& row : rows_) sources.push_back(row.source);
    return sources;
  }

  /// Refuses what can be refused before anything is decoded, and claims the work folder.
  void prepare() {
    std::vector<Source> sources = all_sources();
    const RunOptions& run = curation_.run;
    if (!run.keep_going && curation_.shards == 1) check_flags_against(sources, run);
    if (!curation_.options.clips.empty()) sources.push_back({curation_.options.clips});
    if (!run.report.empty()) check_report_file(run, sources);
    for (const std::string& file : {curation_.options.manifest, curation_.options.contact_sheet}) {
      if (!file.empty()) check_listing(file, sources);
    }
    if (curation_.output != Curation::Output::none) check_output();
    if (!curation_.scans()) return;

    make_folder(curation_.work);
    lock_.emplace(curation_.work / "lock");
    if (curation_.output == Curation::Output::shards) {
      shards_.emplace(curation_, sources, *classes_);
      if (!classes_->problem().empty())
        statistics_.add_warning("the samples get no .cls files: " + classes_->problem());
    }
    if (run.existing != Existing::overwrite) return;
    std::error_code ignored;
    for (const std::string& name : list_folder(curation_.work, ignored)) {
      if (name != "lock" && name != StaleClips::kListName && !name.starts_with("wrote-"))
        fs::remove_all(curation_.work / name, ignored);
    }
  }

  void check_listing(const fs::path& file, std::span<const Source> sources) const {
    refuse_inputs({&file, 1}, sources);
    if (fs::is_directory(file)) throw OutputError(file, "is a folder");
    const Existing existing = curation_.run.existing;
    const bool own = FileStamp::of(mark_of(file)).exists();
    if (FileStamp::of(file).size <= 0 || existing == Existing::overwrite) return;
    if (existing == Existing::resume && own) return;
    throw OutputError(file, fmt::format("exists already; use --overwrite to replace it{}",
                                        own ? ", or --resume to do only what is missing" : ""));
  }

  void check_output() const {
    const Settings settings = curation_.settings(CurationPass::write);
    if (settings.output.format == OutputFormat::video) try_encoder(settings);
    if (settings.output.numbered && curation_.output != Curation::Output::shards) return;
    if (!curation_.options.clips.empty() || settings.output.name.ends_with(".npy")) return;
    for (const std::string& input : curation_.run.inputs) {
      std::error_code missing;
      if (!rows_.empty() && rows_[0].source.images.empty() &&
          fs::equivalent(input, curation_.folder, missing)) {
        throw UsageError(
            input +
            ": what is written into this folder would become its input; write somewhere else");
      }
    }
  }

  /// What the user's flags select of a clip.
  Selection selection_of(const CuratedClip& clip, const Index& index, CurationPass pass) {
    const Selection& user = curation_.run.selection;
    const bool listed = !curation_.options.clips.empty();
    if (pass == CurationPass::thumbnails)
      return selection_within(index, clip.scanned->range, {.count = kThumbnailsPerClip});
    if (!curation_.cuts() && !curation_.options.copy) return user;
    if (clip.scanned) return selection_within(index, clip.scanned->range, user);
    const Scene range = listed ? range_of(index, *clip.row) : range_of(index, user);
    if (range.first == range.second) return user;  // The dispatcher says that nothing is selected.
    const Scene cut = curation_.options.copy ? widen_to_gops(index, range) : range;
    if (cut != range && !records_cuts()) {
      const InputRow& row = *clip.row;
      statistics_.add_warning(fmt::format(
          "{}{} is copied from {:.3f} to {:.3f} s, in place of {:.3f} to {:.3f} s, as a copy has "
          "whole GOPs",
          row.origin.empty() ? "" : row.origin + ": ", row.source.name, index.seconds(cut.first),
          index.seconds(cut.second), index.seconds(range.first), index.seconds(range.second)));
    }
    return selection_within(index, cut, curation_.divides() ? Selection() : user);
  }

  bool records_cuts() const {
    return !curation_.options.manifest.empty() || curation_.output == Curation::Output::shards;
  }

  /// No flag asks for these clips to be dropped.
  void warn_of_keyless_clips() {
    const auto is_keyless = [](const CuratedClip& clip) {
      return clip.scanned && clip.scanned->dropped == "no_key_frame";
    };
    const auto first = std::ranges::find_if(clips_, is_keyless);
    if (first == clips_.end()) return;
    statistics_.add_warning(fmt::format(
        "{} of {} clips are dropped for want of a {}, the first from {:.3f} to {:.3f} s of {}; "
        "--manifest lists them as no_key_frame",
        std::ranges::count_if(clips_, is_keyless), clips_.size(),
        curation_.options.copy ? "whole GOP" : "key frame", first->scanned.value().start,
        first->scanned.value().end, first->row->source.name));
  }

  void run_pass(CurationPass pass, const std::vector<PassItem>& items) {
    if (items.empty()) return;
    Settings settings = curation_.settings(pass);
    settings.find_sources = [&](Statistics&) {
      std::vector<Source> sources;
      for (const PassItem& item : items) {
        Source& source = sources.emplace_back(item.clip->row->source);
        if (!item.name.empty()) source.label = source.relative_path = item.name;
      }
      return sources;
    };
    settings.excerpts = Excerpts{
        .identity =
            [&](int i) {
              const CuratedClip& clip = *items[i].clip;
              return clip.scanned && curation_.divides() ? range_text(clip)
                                                         : excerpt_text(*clip.row);
            },
        .origin = [&](int i) { return items[i].clip->row->origin; },
        .select =
            [&](int i, const Index& index) {
              const Selection wanted = selection_of(*items[i].clip, index, pass);
              // A clip without a key frame is dropped, and gets the scores of its first frame.
              const bool keyless = pass == CurationPass::scan && wanted.keyframes &&
                                   select_frames(index, wanted).empty();
              return keyless ? Selection{.count = 1, .start = wanted.start, .end = wanted.end}
                             : wanted;
            },
        .on_skipped = [&](int i) { items[i].clip->failed |= pass != CurationPass::thumbnails; },
        .are_clips = curation_.cuts()};

    const double start = statistics_.seconds();
    const std::int64_t before = progress_.frames;
    RunObserver observer = observer_;
    observer.on_progress = [&](const Progress& now) {
      progress_ = {before + now.frames, before + now.total, statistics_.seconds()};
      return !observer_.on_progress || observer_.on_progress(progress_);
    };
    const RunReport report = run_pass_(pass, settings, observer);
    add_pass(report_, report, start);
    if (pass == CurationPass::thumbnails) return;
    if (!report.device.empty()) report_.device = report.device;
    if (pass == CurationPass::scan && curation_.output != Curation::Output::none) return;
    report_.frames = report.frames;
    report_.resumed_frames += report.resumed_frames;
    report_.steady_rate = report.steady_rate;
  }

  /// Replaces the clip of each row by those that are found in it.
  void scan() {
    std::vector<std::string> names;
    std::map<std::string, const CuratedClip*> first_with_name;
    std::vector<PassItem> items;
    for (CuratedClip& clip : clips_) {
      const Source& source = clip.row->source;
      const std::string& name = names.emplace_back(long_digest(
          fmt::format("{} {} {}", fs::path(full_name(source)).lexically_normal().string(),
                      source.extent.offset, excerpt_text(*clip.row))));
      if (first_with_name.try_emplace(name, &clip).second) items.push_back({&clip, name});
    }
    run_pass(CurationPass::scan, items);

    const fs::path folder = curation_.settings(CurationPass::scan).output.folder;
    std::vector<CuratedClip> found;
    for (std::size_t i = 0; i < clips_.size(); ++i) {
      if (first_with_name[names[i]]->failed) continue;
      for (ScannedClip& scanned : read_scan(folder / (names[i] + ".json"))) {
        if (std::string verdict = curation_.drop.verdict(scanned.scores); !verdict.empty())
          scanned.dropped = std::move(verdict);
        found.push_back({clips_[i].row, std::move(scanned)});
      }
    }
    clips_ = std::move(found);
  }

  void write_files() {
    std::vector<fs::path> outputs;
    std::vector<PassItem> items;
    for (CuratedClip& clip : clips_) {
      if (!clip.is_kept()) continue;
      items.push_back({&clip, clip.name});
      clip.output = curation_.files.folder / file_of_clip(clip, curation_);
      outputs.emplace_back(clip.output);
    }
    // The pass itself does not know the videos that have no clip left.
    refuse_inputs(outputs, all_sources());
    const StaleClips stale(curation_, rows_, clips_);
    run_pass(CurationPass::write, items);
    if (const std::size_t count = stale.remove(clips_); count > 0)
      statistics_.add_warning(fmt::format(
          "removed {} of the earlier run's files, as their clips are no longer wanted", count));
  }

  void write_shards() {
    const std::vector<CuratedClip*> missing = shards_->resume(clips_);
    report_.resumed_frames += shards_->resumed_frames();
    std::vector<PassItem> items;
    items.reserve(missing.size());
    for (CuratedClip* clip : missing) items.push_back({clip, shards_->staged_name(*clip)});
    run_pass(CurationPass::write, items);
    shards_->write(missing, poll_);
  }

  /// Lets the observer stop the job between passes. Throws Cancelled.
  void observe() {
    if (Clock::now() - observed_ < kObserverInterval) return;
    observed_ = Clock::now();
    notify(observer_, {}, {progress_.frames, progress_.total, statistics_.seconds()});
  }

  void make_contact_sheet() {
    std::vector<SheetRow> rows;
    std::vector<PassItem> items;
    std::set<std::string> names;
    const std::size_t count = std::min(clips_.size(), kMostSheetClips);
    for (std::size_t i = 0; i < count; ++i) {
      CuratedClip& clip = clips_[i * clips_.size() / count];
      const Source& source = clip.row->source;
      const std::string name = content_digest(source, full_name(source) + range_text(clip));
      rows.push_back({&clip, curation_.work / "thumbnails" / name});
      if (names.insert(name).second) items.push_back({&clip, name});
    }
    if (count < clips_.size()) {
      statistics_.add_warning(fmt::format(
          "the contact sheet shows {} of the {} clips, evenly spread", count, clips_.size()));
    }
    run_pass(CurationPass::thumbnails, items);
    write_text_file(mark_of(curation_.options.contact_sheet), "");
    write_contact_sheet(curation_, rows, clips_.size());
    std::error_code ignored;
    fs::remove_all(curation_.work / "thumbnails", ignored);
  }

  RunReport conclude() {
    const auto kept = std::ranges::count_if(clips_, &CuratedClip::is_kept);
    const std::string tally = fmt::format("{} of {} clips are kept", kept, clips_.size());
    if (curation_.scans()) kept > 0 ? statistics_.add_note(tally) : statistics_.add_warning(tally);
    if (curation_.options.manifest.empty()) warn_of_keyless_clips();
    if (curation_.shards > 1) {
      statistics_.add_warning(
          fmt::format("this process took only shard {} of {}", curation_.shard, curation_.shards));
    }
    RunReport whole = statistics_.finish();
    if (!report_.stages.empty()) add_pass(whole, report_, 0);
    whole.frames = report_.frames;
    whole.resumed_frames = report_.resumed_frames;
    whole.steady_rate = report_.steady_rate;
    whole.device = report_.device;
    whole.shard = curation_.shard;
    whole.shards = curation_.shards;
    if (!curation_.run.report.empty()) write_text_file(curation_.run.report, whole.to_json());
    return whole;
  }

  const Curation& curation_;
  const RunPass& run_pass_;
  const RunObserver& observer_;
  Statistics statistics_;
  RunReport report_;  ///< Of the passes so far.
  Progress progress_;
  const Poll poll_ = [this] { observe(); };
  Clock::time_point observed_ = Clock::now();
  std::vector<InputRow> rows_;
  std::vector<CuratedClip> clips_;
  std::optional<Journal> lock_;  ///< It stays empty, and keeps other runs out of the work folder.
  std::optional<RowClasses> classes_;
  std::optional<ShardSet> shards_;
};

}  // namespace

RunReport lead_curation(const Curation& curation, const RunPass& run_pass,
                        const RunObserver& observer) {
  return Curator(curation, run_pass, observer).run();
}

}  // namespace reelfeed
