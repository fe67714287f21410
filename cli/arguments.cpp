#include "cli/arguments.hpp"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <sstream>
#include <type_traits>

#include "cli/commands.hpp"
#include "cli/curation_flags.hpp"
#include "cli/help.hpp"
#include "cli/subcommands.hpp"
#include "reelfeed/frame_options.hpp"
#include "reelfeed/system.hpp"

namespace reelfeed::cli {
namespace {

/// `run` under another name, with other defaults.
struct ClassicProgram {
  std::string_view name;
  const char* description;
  const char* device;
  int threads;
  const char* launcher;
};

constexpr std::array<ClassicProgram, 4> kClassicPrograms{{
    {"exec_serial", "reelfeed run on one core", "cpu", 1, ""},
    {"exec_cuda_only", "reelfeed run on one GPU", "cuda", 0, ""},
    {"exec_mpi_only", "reelfeed run with one core a rank; start it with mpirun", "cpu", 1,
     "mpirun -np 3 "},
    {"exec_full", "reelfeed run on the GPUs of all ranks; start it with mpirun", "cuda", 0,
     "mpirun -np 3 "},
}};

constexpr const char* kFooter = R"(Examples:
  reelfeed run talk.mp4 -o frames/ --fps 2
  reelfeed probe talk.mp4
  reelfeed run --help)";

constexpr const char* kPackFooter =
    R"(Each video becomes an MP4 file in the same tree, and all other files are copied. A Loader reads
DIR as it reads the original. The exit status is as for run.

Examples:
  reelfeed pack train/ -o packed/
  reelfeed pack train/ -o packed/ --resume
  reelfeed pack videos/ -o small/ --size 128 --fps 15 --no-audio)";

constexpr const char* kProbeFooter = R"(Examples:
  reelfeed probe talk.mp4
  reelfeed probe videos/ --json)";

constexpr const char* kCompareFooter = R"(Examples:
  reelfeed compare talk.mp4 -o comparison/
  reelfeed compare talk.mp4 -o cluster/ --hostfile hosts.txt --preset veryfast)";

constexpr const char* kDoctorFooter = R"(Examples:
  reelfeed doctor

Each line that starts with "missing" says what to do about it.)";

constexpr const char* kClassicFooter =
    R"(By default it inverts frames/ into output/, and replaces what one of the four classic
programs wrote there before.

Examples:
  {0}{1}
  {0}{1} talk.mp4 -o gray.mp4 --ops gray)";

constexpr const char* kRunFooter = R"(Operations, applied in order:
  resize=WxH  resize=SHORTER_SIDE  fit=WxH  cover=WxH  smart_resize=MULTIPLE:MAX_PIXELS
    (each may end in :bicubic, :lanczos, :area or :nearest, and resize and fit in :shrink)
  crop=WxH[+X+Y]  pad=WxH[+X+Y][:VALUE]  border=WIDTH[:VALUE]  hflip  vflip  rotate=90
  invert  gray  brightness=F  contrast=F  saturation=F  hue=TURNS  gamma=F  posterize=BITS
  solarize=LEVEL  autocontrast  equalize  blur=SIGMA  sharpen=F  sharpness=F
  tonemap[=PEAK_NITS]  deinterlace

In OUTPUT, {path} is each input's path below the folder that was given and {name} is its name, both
without the extension. A clip also has {start}, {end} and its number in the video, {clip}. Frames of
two jobs never share a pattern. A flag that does not apply to the output or the inputs is wrong
usage.

Examples:
  reelfeed run talk.mp4 -o frames/ --fps 2 --ops resize=360
  reelfeed run frames/ -o film.mp4 --rate 24
  reelfeed run talk.mp4 -o still.png --start 0:01 --count 1
  reelfeed run videos/ --split scenes --drop black,static -o 'shards/%05d.tar' --manifest m.jsonl
  mpirun -np 3 reelfeed run videos/ -o 'small/{path}.mp4' --ops resize=640x360

Exit status: 0 all done, 1 failed, 2 wrong usage, 3 done but some input was skipped,
4 done but an MPI rank had to be killed.)";

template <typename Parse>
CLI::Option* add_parsed(CLI::App& app, const char* flag, const char* type, const char* help,
                        Parse parse) {
  return app.add_option_function<std::string>(flag, parse, help)->type_name(type);
}

/// Takes a number, or a fraction such as ffprobe prints.
CLI::Option* add_rate(CLI::App& app, const char* flag, std::optional<double>& rate,
                      const char* help) {
  return add_parsed(app, flag, "F", help, [&rate, flag](const std::string& text) {
    std::istringstream in(text);
    double frames = 0;
    double seconds = 1;
    if (in >> frames && !in.eof() && in.peek() == '/') in.ignore() >> seconds;
    if (in.fail() || !in.eof() || seconds <= 0)
      throw UsageError(fmt::format("{} {}: expected a rate such as 25 or 30000/1001", flag, text));
    rate = frames / seconds;
  });
}

void add_selection_flags(CLI::App& app, Selection& s) {
  add_parsed(app, "--frames", "START:STOP:STEP", "Frame numbers, as a Python slice",
             [&s](const std::string& text) { s.frames = Slice::parse(text); });
  add_rate(app, "--fps", s.fps, "This many frames for each second");
  app.add_option("--count", s.count, "This many frames, spread evenly")->type_name("N");
  app.add_flag("--keyframes", s.keyframes, "The key frames, and nothing else is decoded");
  add_parsed(app, "--start", "TIME", "Seconds, or [H:]M:S",
             [&s](const std::string& text) { s.start = parse_time(text); });
  add_parsed(app, "--end", "TIME", "Seconds, or [H:]M:S",
             [&s](const std::string& text) { s.end = parse_time(text); });
}

/// Adds the decode options that choose the hardware, or all the others.
void add_decode_flags(CLI::App& app, RunOptions& options, bool hardware) {
  visit_decode_options(options, [&]<typename T>(const DecodeOptionInfo& info, T& option) {
    if ((info.affects == DecodeOptionInfo::Affects::hardware) != hardware) return;
    if constexpr (std::is_same_v<T, bool>) {
      app.add_flag(info.flag(), option, info.help);
    } else {
      app.add_option(info.flag(), option, info.help)->type_name(info.value_name);
    }
  });
}

/// Ends the group "Output", and adds the group "Hardware".
void add_job_flags(CLI::App& app, RunOptions& o, bool& verbose) {
  app.add_flag_callback(
      "--no-audio", [&o] { o.audio = false; }, "Leave the sound out of a video");
  auto* overwrite = app.add_flag_callback(
      "--overwrite", [&o] { o.existing = Existing::overwrite; }, "Replace outputs that exist");
  app.add_flag_callback(
         "--resume", [&o] { o.existing = Existing::resume; },
         "Make only what is missing or not whole")
      ->excludes(overwrite);
  app.add_flag("--keep-going", o.keep_going, "Skip what cannot be read, and list it");
  app.add_option("--report", o.report, "Write rates, stage times, decoders and memory as JSON")
      ->type_name("FILE");
  app.add_flag("-v,--verbose", verbose, "Log each task and the summary, also in a pipe");

  app.option_defaults()->group("Hardware");
  add_decode_flags(app, o, true);
  app.add_option("--memory", o.memory_bytes,
                 "For frames in flight, as in 512M or 4G (half the memory)")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->type_name("SIZE");
  app.add_option("--lease", o.lease_seconds, "Under MPI, how long a rank may stall (60)")
      ->type_name("SECONDS");
}

void add_run_flags(CLI::App& app, RunArguments& arguments) {
  RunOptions& o = arguments.options;
  o.absolute_paths = false;  // The command never changes its working folder.
  app.add_option("input", o.inputs,
                 "Videos, images, patterns like in/%04d.jpg, folders, tar files or lists")
      ->type_name("INPUT")
      ->required(o.inputs.empty());
  app.add_option("-o,--output", o.output,
                 "A folder, out/%06d.png, out.mp4, out/{path}.mp4, or - for raw RGB24")
      ->type_name("OUTPUT")
      ->required(o.output.empty());
  app.add_option("--ops", o.ops, "Operations, separated by commas")->type_name("LIST");
  add_decode_flags(app, o, false);
  add_rate(app, "--rate", o.rate, "Frames a second of image inputs (30)");
  app.add_option("--index-cache", o.index_cache, "Keep the inputs' indexes there for later runs")
      ->type_name("DIR");

  app.option_defaults()->group("Frames");
  add_selection_flags(app, o.selection);

  app.option_defaults()->group("Output");
  app.add_option("--quality", o.quality, "Of JPEG output, from 1 to 100 (90)")->type_name("Q");
  app.add_option("--depth", o.depth, "Bits a sample: 16 for PNG, 10 for a video (8)")
      ->type_name("BITS");
  app.add_option("--codec", o.codec,
                 "h264, hevc, vp9, av1 or an FFmpeg encoder (libx264; VP9 for .webm)")
      ->type_name("NAME");
  app.add_option("--crf", o.crf, "Video quality; lower is better (23 for libx264)")->type_name("F");
  app.add_option("--preset", o.preset, "The encoder's speed (medium for libx264)")
      ->type_name("NAME");
  app.add_option("--gop", o.gop, "A key frame every N frames exactly (about 250)")->type_name("N");
  add_job_flags(app, o, arguments.verbose);
}

void add_pack_flags(CLI::App& app, PackArguments& arguments) {
  PackOptions& pack = arguments.options;
  RunOptions& o = pack.run;
  o.absolute_paths = false;
  app.add_option("input", o.inputs, "Folders, tar files, lists or videos")
      ->type_name("INPUT")
      ->required();
  app.add_option("-o,--output", o.output, "The folder for the packed copy, or shards/%05d.tar")
      ->type_name("DIR")
      ->required();
  add_decode_flags(app, o, false);
  app.remove_option(app.get_option("--hdr"));
  add_rate(app, "--rate", o.rate, "Frames a second of folders of images (30)");

  app.option_defaults()->group("Output");
  app.add_option("--size", pack.size, "The most for the shorter side; 0 keeps the size (256)")
      ->type_name("PIXELS");
  add_rate(app, "--fps", o.selection.fps, "A steady frame rate, in place of the source's frames");
  app.add_option("--crf", o.crf, "Quality, from 1 to 51; lower is better (22)")->type_name("Q");
  add_shard_size_flag(app, pack.shard_bytes);
  app.add_flag("--fast-decode", pack.fast_decode, "Larger files that are cheaper still to sample");
  app.add_option("--preset", o.preset, "The speed of x264 (medium)")->type_name("NAME");
  app.add_option("--gop", o.gop, "A key frame every N frames, and at scene cuts (33)")
      ->type_name("N");
  add_job_flags(app, o, arguments.verbose);
}

/// Returns what to do instead of a command, if the user only asked for help or the version.
std::optional<Command> parse(CLI::App& app, int argc, char** argv, Cluster* cluster) {
  try {
    app.parse(argc, argv);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    std::string message = error.what();
    if (const std::size_t url = message.find("://"); url != std::string::npos) {
      message = message.substr(0, url) + "://...";  // The rest may hold a login or a signature.
    }
    if (error.get_exit_code() != 0) throw UsageError(message + "; see --help");
    if (!cluster || cluster->is_master()) app.exit(error);
    return [] { return kDone; };
  }
}

Command parse_classic(const ClassicProgram& program, int argc, char** argv, Cluster* cluster) {
  RunArguments arguments{{.inputs = {"frames"},
                          .output = "output",
                          .ops = "invert",
                          .device = program.device,
                          .threads = program.threads,
                          .existing = Existing::replace_own,
                          .classic = true}};
  CLI::App app(program.description, std::string(program.name));
  add_run_flags(app, arguments);
  app.formatter(std::make_shared<HelpFormatter>());
  app.footer(fmt::format(kClassicFooter, program.launcher, program.name));
  return parse(app, argc, argv, cluster).value_or([=] { return run_command(arguments, cluster); });
}

}  // namespace

Command parse_arguments(int argc, char** argv, Cluster* cluster) {
  const std::string name = argc > 0 ? std::filesystem::path(argv[0]).filename() : "";
  const auto* classic = std::ranges::find(kClassicPrograms, name, &ClassicProgram::name);
  if (classic != kClassicPrograms.end()) return parse_classic(*classic, argc, argv, cluster);

  CLI::App app("reelfeed gets video frames to where they are needed, at the speed of the hardware.",
               "reelfeed");
  app.set_version_flag("--version", version());
  app.formatter(std::make_shared<HelpFormatter>())->footer(kFooter)->require_subcommand(0, 1);
  Command command;

  RunArguments run;
  auto* run_app = app.add_subcommand("run", "Process videos or images")->footer(kRunFooter);
  add_run_flags(*run_app, run);
  add_curation_flags(*run_app, run.curation);
  run_app->callback([&] { command = [=] { return run_command(run, cluster); }; });

  PackArguments pack;
  auto* pack_app = app.add_subcommand("pack", "Write a copy of a data set that is cheap to sample")
                       ->footer(kPackFooter);
  add_pack_flags(*pack_app, pack);
  pack_app->callback([&] { command = [=] { return pack_command(pack, cluster); }; });

  std::vector<std::string> inputs;
  int stream = 0;
  bool json = false;
  auto* probe = app.add_subcommand("probe", "Describe videos, with their exact number of frames")
                    ->footer(kProbeFooter);
  probe->add_option("input", inputs, "As for run")->type_name("INPUT")->required();
  probe->add_option("--stream", stream, "As for run")->type_name("N");
  probe->add_flag("--json", json, "Print a list of objects");
  probe->callback([&] { command = [=] { return probe_command(inputs, stream, json); }; });

  bench::CompareOptions modes;
  auto* compare =
      app.add_subcommand("compare", "Run one job serially, on CUDA, under MPI and on both")
          ->footer(kCompareFooter);
  compare->add_option("input", modes.input, "One video or image sequence")
      ->type_name("INPUT")
      ->required();
  compare->add_option("-o,--output", modes.folder, "For the videos, logs, table and page")
      ->type_name("DIR")
      ->required();
  compare->add_option("--np", modes.ranks, "MPI ranks, with the master (cores + 1)")
      ->check(CLI::Range(1, 1 << 20).description(""))
      ->type_name("N");
  compare->add_option("--hostfile", modes.hostfile, "For mpirun")->type_name("FILE");
  compare->add_option("--ops", modes.ops, "As for run (invert)")->type_name("LIST");
  compare->add_option("--preset", modes.preset, "As for run")->type_name("NAME");
  compare->add_flag("--overwrite", modes.overwrite, "Replace an earlier comparison");
  compare->callback([&] { command = [=] { return compare_command(modes); }; });

  add_bench(app, command);
  add_missync(app, command);

  app.add_subcommand("doctor", "Show cards, engines, codecs and libraries, and what is missing")
      ->footer(kDoctorFooter)
      ->callback([&] { command = doctor_command; });

  constexpr const char* kExpected =
      "expected a command: run, pack, probe, compare, bench, missync or doctor; see --help";
  const auto is_named = [&](CLI::App* known) { return known->check_name(argv[1]); };
  if (argc > 1 && argv[1][0] != '-' && app.get_subcommands(is_named).empty())
    throw UsageError(fmt::format("{}: {}", argv[1], kExpected));
  if (auto instead = parse(app, argc, argv, cluster)) return *instead;
  if (!command) throw UsageError(kExpected);
  if (cluster && !run_app->parsed() && !pack_app->parsed())
    throw UsageError("only 'reelfeed run' and 'reelfeed pack' work under an MPI launcher");
  return command;
}

}  // namespace reelfeed::cli
