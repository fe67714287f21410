#pragma once
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "curate/drop_rules.hpp"
#include "reelfeed/curate.hpp"
#include "run/settings.hpp"

namespace reelfeed {

/// A curation is up to three runs, in this order.
enum class CurationPass : int { scan, write, thumbnails };

/// The options of a curation, checked and parsed. All ranks of a cluster make the same.
struct Curation {
  enum class Output { none, files, shards };

  /// Throws UsageError.
  Curation(const ProcessOptions& process, CurateOptions given);

  /// Whether one row may become several clips.
  bool divides() const { return !options.split.empty() || options.lengths.max_length; }
  /// Whether one video may.
  bool cuts() const { return divides() || !options.clips.empty(); }
  bool scans() const;
  bool has_frames_as_samples() const;

  /// The settings of a pass, but for its sources.
  Settings settings(CurationPass pass) const;

  RunOptions run;
  CurateOptions options;
  std::string function;  ///< What the journal knows of the caller's, or empty if there is none.
  int shard = 0;         ///< As in ProcessOptions.
  int shards = 1;
  DropRules drop;
  std::optional<Packing> packing;  ///< For the shards of `pack`.

  Output output = Output::none;
  std::filesystem::path folder;  ///< Of the output or, without one, of the manifest or the sheet.
  std::filesystem::path work;    ///< The hidden folder in that.
  /// For files: the output as the run gets it, with `{path}` for each clip's name.
  OutputSpec files;
  /// What makes that name. It is empty if videos are not cut, and keep the names of a plain run.
  std::string name_template;
  std::string shard_pattern;  ///< Within `folder`.

 private:
  void check_flags() const;
  void parse_output();
  Settings write_settings() const;
  /// The options without those that shape the output.
  RunOptions decoding_only() const;
  std::map<std::string, std::string> cutting_flags() const;
};

/// On a cluster, each rank makes its own, and only the master reports what that throws.
using MakeCuration = std::function<Curation()>;

}  // namespace reelfeed
