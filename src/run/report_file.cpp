#include "run/report_file.hpp"

#include "io/byte_source.hpp"
#include "io/folder.hpp"
#include "media/image_file.hpp"
#include "run/output_plan.hpp"

namespace reelfeed {

RunReport read_report(const std::filesystem::path& file) {
  std::vector<std::uint8_t> content;
  open_source(file)->read_all(content);
  return RunReport::from_json({content.begin(), content.end()});
}

void check_report_file(const RunOptions& options, std::span<const Source> sources) {
  namespace fs = std::filesystem;
  const fs::path file = options.report;
  const std::string name = file.string();
  if (name == "-" || name.find("{name}") != std::string::npos ||
      name.find("{path}") != std::string::npos) {
    throw UsageError(name + ": --report takes the name of one file, for the whole job");
  }
  refuse_inputs({&file, 1}, sources);
  if (is_image_name(file) || is_video_name(file) ||
      fs::weakly_canonical(file) == fs::weakly_canonical(options.output)) {
    throw UsageError(options.report + ": a report is JSON, and must not be named like an output");
  }
  if (fs::is_directory(file)) throw OutputError(file, "is a folder");
  if (FileStamp::of(file).size <= 0 || options.existing == Existing::overwrite) return;
  try {
    read_report(file);
  } catch (const InputError&) {
    throw OutputError(file, "exists already and is no report; use --overwrite to replace it");
  }
}

}  // namespace reelfeed
