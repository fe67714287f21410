#include "cli/curation_flags.hpp"

namespace reelfeed::cli {

void add_shard_size_flag(CLI::App& app, std::size_t& bytes) {
  app.add_option("--shard-size", bytes, "The limit for each of -o 'shards/%05d.tar' (1G)")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->check(CLI::PositiveNumber.description(""))
      ->type_name("SIZE");
}

void add_curation_flags(CLI::App& run, CurateOptions& o) {
  // A list can stand in for the inputs, and a manifest for the output.
  run.get_option("input")->required(false);
  run.get_option("--output")->required(false);
  run.option_defaults()->group("Clips");
  run.add_option("--clips", o.clips, "Cut the clips that a table lists by path, start and end")
      ->type_name("FILE");
  run.add_option("--split", o.split, "scenes: cut at hard cuts and fades")->type_name("WHERE");
  run.add_option("--min-length", o.lengths.min_length, "Drop clips that are shorter")
      ->type_name("SECONDS");
  run.add_option("--max-length", o.lengths.max_length, "Divide clips that are longer")
      ->type_name("SECONDS");
  run.add_option("--drop", o.drop, "Of black, static and blurry; as in black,static=0.5")
      ->type_name("LIST");
  run.add_flag("--copy", o.copy, "Cut at key frames, and do not encode");
  run.add_option("--manifest", o.manifest, "List the clips and their scores; -o may be left out")
      ->type_name("FILE.jsonl");
  run.add_option("--contact-sheet", o.contact_sheet, "Show thumbnails of kept and dropped clips")
      ->type_name("FILE.html");
  add_shard_size_flag(run, o.shard_bytes);
  run.add_option("--shard-format", o.shard_format,
                 "mp4, mkv, mov or webm; jpg or png for frames (mp4)")
      ->type_name("NAME");
}

}  // namespace reelfeed::cli
