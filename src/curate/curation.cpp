#include "curate/curation.hpp"

#include <fmt/core.h>

#include <utility>

#include "core/digest.hpp"
#include "core/require.hpp"
#include "core/text.hpp"
#include "curate/array_output.hpp"
#include "curate/clip_names.hpp"
#include "curate/copy_output.hpp"
#include "curate/scan_output.hpp"
#include "io/name_pattern.hpp"
#include "io/staged_file.hpp"
#include "run/frame_function.hpp"
#include "run/job_identity.hpp"
#include "scenes/lengths.hpp"

namespace reelfeed {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kUsualShardBytes = std::size_t{1} << 30;
constexpr const char* kThumbnailOps = "resize=-1x72";

bool shapes_pictures(const RunOptions& run) {
  return !run.ops.empty() || run.quality || !run.codec.empty() || run.crf || !run.preset.empty() ||
         run.gop || run.depth != 0;
}

/// The spec of an output that a plain run does not know, by the rules for the name of a video.
OutputSpec parse_like_video(const std::string& text) {
  const std::string extension = fs::path(text).extension();
  OutputSpec spec = OutputSpec::parse(fs::path(text).replace_extension(".mp4"));
  spec.name = fs::path(spec.name).replace_extension(extension);
  spec.format = OutputFormat::custom;
  return spec;
}

}  // namespace

bool needs_curation(const RunOptions& run, const CurateOptions& o) {
  return is_one_of(extension_of(run.output), " .tar .npy ") || !o.clips.empty() ||
         !o.split.empty() || o.lengths.min_length != 0 || o.lengths.max_length || !o.drop.empty() ||
         o.copy || !o.manifest.empty() || !o.contact_sheet.empty() || o.shard_bytes > 0 ||
         !o.shard_format.empty();
}

Curation::Curation(const ProcessOptions& process, CurateOptions given)
    : run(process.run),
      options(std::move(given)),
      function(describe_function(process)),
      shard(process.shard),
      shards(process.shards),
      drop(DropRules::parse(options.drop)),
      output(run.output.empty()                   ? Output::none
             : extension_of(run.output) == ".tar" ? Output::shards
                                                  : Output::files) {
  check_flags();
  require_local("--manifest", options.manifest);
  require_local("--contact-sheet", options.contact_sheet);
  require_local("--report", run.report);
  parse_output();
  const std::string own_name = output == Output::none
                                   ? fs::path(options.manifest).filename().string()
                                   : fs::path(run.output).lexically_relative(folder).string();
  if (run.absolute_paths) {
    for (fs::path* path : {&folder, &files.folder}) {
      if (!path->empty()) *path = fs::absolute(*path);
    }
    for (std::string* name : {&options.manifest, &options.contact_sheet, &run.report}) {
      if (!name->empty()) *name = fs::absolute(*name);
    }
  }
  work = folder / fmt::format(".reelfeed-{}.clips",
                              digest(fmt::format("{} {}/{}", own_name, shard, shards)));
  std::ignore = settings(output == Output::none ? CurationPass::scan : CurationPass::write);
}

void Curation::check_flags() const {
  const Selection& selection = run.selection;
  const bool listed = !options.manifest.empty() || !options.contact_sheet.empty();
  validate(options.lengths, true);
  require(!run.inputs.empty() || !options.clips.empty(), "no input is given");
  require(options.split.empty() || options.split == "scenes",
          fmt::format("--split takes scenes, but not '{}'", options.split));
  require(options.clips.empty() || !(selection.start || selection.end),
          "--start and --end do not apply with --clips, whose rows give the times");
  require(!cuts() || !selection.frames || !(selection.frames->start || selection.frames->stop),
          "where videos are cut into clips, --frames takes only a step, as in ::4");
  require(options.manifest.empty() || extension_of(options.manifest) == ".jsonl",
          options.manifest + ": a manifest has a JSON object on each line; end its name in .jsonl");
  require(options.contact_sheet.empty() ||
              is_one_of(extension_of(options.contact_sheet), " .html .htm "),
          options.contact_sheet + ": a contact sheet is a web page; end its name in .html");
  require(output != Output::none || listed, "no output is given; use -o or --manifest");
  require(output != Output::none || !(shapes_pictures(run) || !run.audio || !function.empty()),
          "without -o nothing is encoded, so fn, --ops and the flags of the output do not apply");
  require(run.output != "-", "clips, scores and manifests need an output to files, and not -o -");
  require(output == Output::shards || (options.shard_bytes == 0 && options.shard_format.empty()),
          "--shard-size and --shard-format are for shards, such as -o 'shards/%05d.tar'");
  require(
      shards == 1 || (output == Output::files && !listed),
      "several processes cannot share tar files, a manifest or a contact sheet; give shard=0 and "
      "shards=1 in one of them, or use mpirun");
  require(
      !options.copy ||
          !(shapes_pictures(run) || !function.empty() || selection.fps || selection.count ||
            selection.keyframes || (selection.frames && selection.frames->step != 1)),
      "--copy keeps every frame as it is encoded, so fn, --ops, the encoder's flags and a choice "
      "among the frames do not apply");
}

void Curation::parse_output() {
  if (output == Output::none) {
    folder = folder_of(options.manifest.empty() ? options.contact_sheet : options.manifest);
  } else if (output == Output::shards) {
    folder = folder_of(run.output);
    shard_pattern = fs::path(run.output).filename();
    require(NamePattern::parse(shard_pattern) && run.output.find('{') == std::string::npos,
            run.output +
                ": the name of shards has their number and no other placeholder, as in "
                "shards/%05d.tar");
    require(run.output.find("://") == std::string::npos,
            run.output + ": the output must be a local path");
    if (options.shard_bytes == 0) options.shard_bytes = kUsualShardBytes;
    if (options.shard_format.empty()) options.shard_format = "mp4";
    require(is_one_of(options.shard_format, " mp4 mkv mov webm jpg png "),
            "--shard-format must be mp4, mkv, mov, webm, jpg or png");
  } else {
    const bool arrays = extension_of(run.output) == ".npy";
    require(!arrays || !function.empty(),
            run.output +
                ": a .npy file holds what the function of reelfeed.process returns, and "
                "there is none");
    std::string text = run.output;
    if (cuts()) std::tie(text, name_template) = split_clip_template(run.output);
    files = arrays ? parse_like_video(text) : OutputSpec::parse(text, run.output);
    if (cuts() && name_template.empty()) {
      require(files.numbered,
              fmt::format("{} is one file, but there may be many clips; use -o '{}'", run.output,
                          (files.folder / "{name}_{start}").string() + extension_of(run.output)));
      files.name = "{path}/" + files.name;
      name_template = "{path}_{start}";
    }
    folder = files.folder;
  }
}

bool Curation::scans() const {
  return divides() || options.lengths.min_length > 0 || !options.drop.empty() ||
         !options.manifest.empty() || !options.contact_sheet.empty() || output == Output::shards;
}

bool Curation::has_frames_as_samples() const {
  return is_one_of(options.shard_format, " jpg png ") && output == Output::shards;
}

std::map<std::string, std::string> Curation::cutting_flags() const {
  const SceneOptions& lengths = options.lengths;
  return {{"--split", options.split},
          {"--min-length", lengths.min_length > 0 ? fmt::format("{}", lengths.min_length) : ""},
          {"--max-length", lengths.max_length ? fmt::format("{}", *lengths.max_length) : ""},
          {"--copy", options.copy ? "given" : ""}};
}

RunOptions Curation::decoding_only() const {
  RunOptions plain = run;
  if (plain.inputs.empty()) plain.inputs = {options.clips};
  plain.ops = plain.codec = plain.preset = plain.report = "";
  plain.quality = plain.gop = std::nullopt;
  plain.crf = std::nullopt;
  plain.depth = 0;
  plain.audio = true;
  plain.existing = Existing::resume;
  plain.output = work;
  return plain;
}

Settings Curation::write_settings() const {
  RunOptions given = run;
  if (given.inputs.empty()) given.inputs = {options.clips};
  given.report.clear();
  OutputSpec spec = files;
  if (output == Output::shards) {
    const std::string name = has_frames_as_samples() ? "{path}/%d." : "{path}.";
    spec = OutputSpec::parse(name + options.shard_format);
    spec.folder = work / "samples";
    given.existing = Existing::resume;
  }
  const bool arrays = spec.format == OutputFormat::custom;
  require(!options.copy || spec.format == OutputFormat::video,
          "--copy is for video output, such as -o 'clips/{name}_{start}.mp4'");
  require(!arrays || given.audio, "--no-audio is for video output, such as -o out.mp4");
  if (options.copy) {
    spec.format = OutputFormat::custom;
    given.device = "cpu";
    given.decoder = "auto";
  }
  // A clip's first and last frame are found by their times, whatever the output.
  if (given.rate && !spec.is_in_parts() && !given.selection.start && (scans() || cuts()))
    given.selection.start = 0;
  Settings made(given, spec);
  if (options.copy) made.custom = copy_output();
  made.packing = packing;
  if (arrays) made.custom = array_output();
  made.more_flags = cutting_flags();
  made.more_flags["--drop"] = drop.text();
  // This tells the journal from those of other jobs that cut the same videos into this folder.
  if (options.clips.empty()) made.more_flags["-o"] = name_template;
  return made;
}

Settings Curation::settings(CurationPass pass) const {
  if (pass == CurationPass::write) return write_settings();
  RunOptions given = decoding_only();
  if (pass == CurationPass::thumbnails) {
    given.ops = kThumbnailOps;
    given.quality = 70;
    given.selection = {.start = 0};
    given.hdr = RunOptions().hdr;
    given.keep_going = true;
    return {given, {OutputFormat::jpeg, work / "thumbnails", "{path}/%d.jpg", true}};
  }
  Settings made(given, {OutputFormat::custom, work, "{path}.json", false});
  made.custom = scan_output(*this);
  made.more_flags = cutting_flags();
  made.more_flags["scan"] =
      fmt::format("{} {} {}", kScanVersion, options.clips.empty(), has_frames_as_samples());
  made.output.folder /= "scan-" + job_key({shaping_settings(made), {}});
  return made;
}

}  // namespace reelfeed
