#pragma once
#include <filesystem>
#include <functional>
#include <span>
#include <vector>

#include "io/staged_file.hpp"
#include "run/output_folder.hpp"
#include "run/output_plan.hpp"

namespace reelfeed {

/// The dispatcher's side of a custom output. Each task commits one part, under the folder and name
/// of its address and only once that is on the disk. The last step makes a source's file of those.
class PartsPlan : public OutputPlan {
 public:
  /// Throws as plan_output() does.
  PartsPlan(const Settings& settings, std::span<const Source> sources);

  OutputFolder* folder() override { return &folder_; }
  void begin(SourcePlan& plan) override;
  /// Parts depend on the input alone, so that any number of workers can resume the job.
  std::size_t share(const SourcePlan& plan, std::size_t first, std::size_t least) const override;
  Address address(const SourcePlan& plan, std::size_t first, std::size_t count) override;
  LastStep last_step(const SourcePlan& plan) final;

 protected:
  using Parts = std::vector<std::filesystem::path>;
  /// Writes the file, and returns warnings. It runs on any thread.
  using Assemble = std::function<std::vector<std::string>(StagedFile&, CancelToken&)>;

  virtual Assemble assemble(const SourcePlan& plan, const Parts& parts) const = 0;

  const Settings& settings() const { return settings_; }

 private:
  std::filesystem::path part_at(const SourcePlan& plan, std::size_t first) const;

  const Settings& settings_;
  std::span<const Source> sources_;
  OutputFolder folder_;
};

/// The file that a task writes.
inline std::filesystem::path part_of(const Task& task) {
  return std::filesystem::path(task.address.folder) / task.address.name;
}

/// Writes at any place in a file, from any thread. Throws OutputError.
void write_at(StagedFile& file, std::int64_t offset, Bytes bytes);

}  // namespace reelfeed
