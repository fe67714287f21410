#include "io/staged_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <atomic>
#include <cstdio>

#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

[[noreturn]] void fail(const std::filesystem::path& file) {
  if (errno == EEXIST) throw OutputError(file, "exists already; use --overwrite to replace it");
  fail_to_write(file, errno_text(), errno == ENOSPC || errno == EDQUOT);
}

std::string unique_name() {
  static std::atomic<std::uint64_t> count{0};
  return fmt::format(".reelfeed-{}-{}.part", getpid(), count++);
}

bool rename_if_absent(const char* from, const char* to) {
  if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0) return true;
  if (errno != EINVAL && errno != ENOSYS) return false;
  // NFS lacks the flag, but link() refuses to replace too. Some mounts have neither.
  if (link(from, to) == 0) return unlink(from) == 0;
  if (errno == EEXIST || errno == ENOENT) return false;
  if (access(to, F_OK) != 0) return std::rename(from, to) == 0;
  errno = EEXIST;
  return false;
}

}  // namespace

StagedFile::StagedFile(const std::filesystem::path& staging, std::filesystem::path destination,
                       Kind kind)
    : destination_(std::move(destination)),
      name_(staging / unique_name()),
      temporary_(name_),
      kind_(kind) {
  const bool has_proc = kind != Kind::named && access("/proc/self/fd", X_OK) == 0;
  if (has_proc) fd_ = Descriptor(open(staging.c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666));
  if (!fd_) {
    fd_ = Descriptor(open(name_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
    if (!fd_) fail(destination_);
    if (!has_proc || kind != Kind::scratch || unlink(name_.c_str()) != 0) return;
  }
  temporary_ = fmt::format("/proc/self/fd/{}", fd_.get());
}

StagedFile::~StagedFile() {
  if (!temporary_.empty() && temporary_ == name_) unlink(name_.c_str());
}

void StagedFile::append(Bytes bytes) { write_all(fd_.get(), bytes, destination_); }

void StagedFile::sync() {
  if (fdatasync(fd_.get()) != 0) fail(destination_);
}

void StagedFile::commit(bool replace) {
  if (kind_ == Kind::scratch) return;
  if (temporary_ != name_) {
    unlink(name_.c_str());  // An earlier process may have had the same ID.
    if (linkat(AT_FDCWD, temporary_.c_str(), AT_FDCWD, name_.c_str(), AT_SYMLINK_FOLLOW) != 0)
      fail(destination_);
    temporary_ = name_;
  }
  // Network file systems report a full disk as late as this.
  if (close(fd_.release()) != 0) fail(destination_);
  const bool renamed = replace ? std::rename(temporary_.c_str(), destination_.c_str()) == 0
                               : rename_if_absent(temporary_.c_str(), destination_.c_str());
  if (!renamed) fail(destination_);
  temporary_.clear();
}

void write_text_file(const std::filesystem::path& file, std::string_view text) {
  std::error_code missing;
  const auto status = std::filesystem::symlink_status(file, missing);
  if (std::filesystem::exists(status) && !std::filesystem::is_regular_file(status)) {
    // A rename would replace the link or device itself, such as /dev/stdout.
    const Descriptor fd(open(file.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
    if (!fd) fail(file);
    return write_all(fd.get(), bytes_of_text(text), file);
  }
  make_folder(folder_of(file));
  StagedFile staged(folder_of(file), file);
  staged.append(text);
  staged.commit(true);
}

void write_all(int fd, Bytes bytes, const std::filesystem::path& file) {
  while (!bytes.empty()) {
    const ssize_t count = write(fd, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes = bytes.subspan(count);
    } else if (errno != EINTR) {
      fail(file);
    }
  }
}

void fail_to_write(const std::filesystem::path& file, const std::string& cause, bool disk_full) {
  throw OutputError(file, fmt::format("cannot be written: {}{}", cause,
                                      disk_full ? "; free some space, then use --resume" : ""));
}

void make_folder(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw OutputError(folder, "the folder cannot be made: " + error.message());
}

}  // namespace reelfeed
