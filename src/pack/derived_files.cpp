#include "pack/derived_files.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <iomanip>
#include <set>
#include <sstream>
#include <utility>

#include "io/folder.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

constexpr std::string_view kRecordFormat = "reelfeed-pack-files";
constexpr int kRecordVersion = 1;

}  // namespace

DerivedFiles::DerivedFiles(std::filesystem::path folder, bool overwrite)
    : folder_(std::move(folder)),
      record_file_(folder_ / kPackFolder / "files"),
      overwrite_(overwrite) {
  std::ifstream in(record_file_);
  std::string format;
  int version = 0;
  if (!(in >> format >> version) || format != kRecordFormat || in.get() != '\n') return;
  if (version > kRecordVersion)
    throw OutputError(record_file_, "this file is from a later release of reelfeed");
  for (bool whole = true; whole;) {
    whole_bytes_ = in.tellg();
    std::string name;
    Record record;
    in >> std::quoted(name) >> record.key >> record.file.size >> record.file.status >>
        record.file.content;
    whole = in.get() == '\n';
    if (whole) records_[name] = record;
  }
}

bool DerivedFiles::is_current(const std::string& name, const std::string& key) const {
  const auto record = records_.find(name);
  return !overwrite_ && record != records_.end() && record->second.key == key &&
         record->second.file.matches(folder_ / name, false);
}

std::vector<std::string> DerivedFiles::remove_moved_copies(
    const std::function<bool(const std::string&)>& is_gone) const {
  const auto source_of = [](const std::string& name, const Record& record) {
    return fmt::format("{} {} {}", record.key, record.file.content,
                       name.substr(name.rfind('/') + 1));
  };
  std::set<std::string> kept;
  for (const std::string& name : copies_) kept.insert(source_of(name, records_.at(name)));
  std::vector<std::string> removed;
  for (const auto& [name, record] : records_) {
    const std::filesystem::path path = name;
    const bool is_inside = path.is_relative() && std::count(path.begin(), path.end(), "..") == 0;
    std::error_code error;
    if (is_inside && !copies_.contains(name) && kept.contains(source_of(name, record)) &&
        record.file.matches(folder_ / name, false) && is_gone(name) &&
        std::filesystem::remove(folder_ / name, error)) {
      removed.push_back(name);
    }
  }
  return removed;
}

void DerivedFiles::sweep() const {
  const std::filesystem::path folder = record_file_.parent_path();
  std::error_code ignored;
  for (const std::string& name : list_folder(folder, ignored)) {
    if (name.starts_with(".reelfeed-") && name.ends_with(".part"))
      std::filesystem::remove(folder / name, ignored);
  }
}

bool DerivedFiles::is_foreign(const std::string& name) const {
  // An empty file holds nobody's work, and is what a power cut leaves.
  if (overwrite_ || FileStamp::of(folder_ / name).size <= 0) return false;
  const auto record = records_.find(name);
  return record == records_.end() || !record->second.file.matches(folder_ / name, false);
}

bool DerivedFiles::write(const std::string& name, const std::string& key,
                         const std::function<void(StagedFile&)>& fill) {
  const std::filesystem::path file = folder_ / name;
  make_folder(record_file_.parent_path());
  make_folder(file.parent_path());
  StagedFile staged(record_file_.parent_path(), file);
  fill(staged);
  if (is_foreign(name) && !Fingerprint::of(staged.temporary()).matches(file, true)) return false;
  staged.commit(true);

  std::ostringstream lines;
  lines.imbue(std::locale::classic());
  if (!appended_) {
    appended_ =
        Descriptor(open(record_file_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
    if (!appended_ || ftruncate(appended_.get(), whole_bytes_) != 0)
      fail_to_write(record_file_, errno_text(), false);
    if (whole_bytes_ == 0) lines << kRecordFormat << ' ' << kRecordVersion << '\n';
  }
  const Fingerprint written = Fingerprint::of(file);
  records_[name] = {key, written};
  lines << std::quoted(name)
        << fmt::format(" {} {} {} {}\n", key, written.size, written.status, written.content);
  const std::string_view text = lines.view();
  write_all(appended_.get(), bytes_of_text(text), record_file_);
  return true;
}

}  // namespace reelfeed
