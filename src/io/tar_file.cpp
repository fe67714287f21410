#include "io/tar_file.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <exception>
#include <filesystem>
#include <map>
#include <memory>
#include <new>

#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

/// In any other locale libarchive would convert the names, and change their Unicode form.
class PlainLocale {
 public:
  PlainLocale() = default;
  PlainLocale(const PlainLocale&) = delete;
  PlainLocale& operator=(const PlainLocale&) = delete;
  ~PlainLocale() { freelocale(uselocale(before_)); }

 private:
  locale_t before_ = uselocale(newlocale(LC_ALL_MASK, "C", nullptr));  // Of this thread only.
};

/// Gives libarchive one block at a time, and lets it skip the members' content.
struct TarBlocks {
  static la_ssize_t read(archive* /*reader*/, void* opaque, const void** out) noexcept {
    auto& self = *static_cast<TarBlocks*>(opaque);
    try {
      const auto size = static_cast<la_ssize_t>(self.file.read_some(self.position, self.block));
      self.position += size;
      self.reached_end |= size < std::ssize(self.block);
      *out = self.block.data();
      return size;
    } catch (...) {
      self.failure = std::current_exception();
      return -1;
    }
  }

  static la_int64_t skip(archive* /*reader*/, void* opaque, la_int64_t size) noexcept {
    auto& self = *static_cast<TarBlocks*>(opaque);
    size = std::clamp<la_int64_t>(self.file.size() - self.position, 0, size);
    self.position += size;
    return size;
  }

  const ByteSource& file;
  std::int64_t position = 0;
  bool reached_end = false;
  std::exception_ptr failure{};
  std::array<std::uint8_t, 512> block{};
};

std::string member_name(const std::filesystem::path& name) {
  return name.lexically_normal().relative_path();
}

/// `targets` has the name that each symbolic link leads to, which may be another link.
void follow_links(std::vector<TarMember>& members, const std::map<std::string, std::size_t>& places,
                  const std::map<std::size_t, std::string>& targets) {
  constexpr int kLongestChain = 40;
  for (const auto& link : targets) {
    std::size_t at = link.first;
    for (int step = 0; step < kLongestChain && targets.contains(at); ++step) {
      const auto next = places.find(targets.at(at));
      if (next == places.end()) break;
      at = next->second;
    }
    members[link.first].offset = members[at].offset;
    members[link.first].size = members[at].size;
  }
}

}  // namespace

std::vector<TarMember> list_tar(const ByteSource& file) {
  const PlainLocale locale;
  TarBlocks blocks{file};
  const std::unique_ptr<archive, decltype(&archive_read_free)> reader(archive_read_new(),
                                                                      archive_read_free);
  if (!reader) throw std::bad_alloc();
  archive_read_support_format_tar(reader.get());
  const int opened =
      archive_read_open2(reader.get(), &blocks, nullptr, TarBlocks::read, TarBlocks::skip, nullptr);
  if (blocks.failure) std::rethrow_exception(blocks.failure);
  if (opened != ARCHIVE_OK) {
    throw InputError(file.path(), "is not an uncompressed tar file; only those are read in place");
  }

  std::vector<TarMember> members;
  std::map<std::string, std::size_t> places;
  std::map<std::size_t, std::string> targets;
  for (;;) {
    archive_entry* entry = nullptr;
    const int code = archive_read_next_header(reader.get(), &entry);
    if (blocks.failure) std::rethrow_exception(blocks.failure);
    // libarchive accepts a file that ends between two members, without its end marker.
    const std::int64_t header = archive_read_header_position(reader.get());
    if (code == ARCHIVE_EOF && header < file.size()) break;
    // A warning is about a name that is not ASCII, which is then left as it is.
    if ((code != ARCHIVE_OK && code != ARCHIVE_WARN) || !archive_entry_pathname(entry)) {
      throw InputError(file.path(), blocks.reached_end
                                        ? fmt::format("is cut short at byte {}", file.size())
                                        : fmt::format("has a damaged header at byte {}", header));
    }
    if (archive_entry_sparse_count(entry) > 0) {
      throw InputError(file.path(), "holds sparse files; make it without --sparse");
    }
    TarMember member{member_name(archive_entry_pathname(entry))};
    if (const char* same = archive_entry_hardlink(entry)) {
      const auto found = places.find(member_name(same));
      if (found == places.end()) {
        throw InputError(file.path(), member.name + " is a link that cannot be followed");
      }
      member.offset = members[found->second].offset;
      member.size = members[found->second].size;
      if (targets.contains(found->second)) targets[members.size()] = targets[found->second];
    } else if (const char* target = archive_entry_symlink(entry)) {
      targets[members.size()] =
          (std::filesystem::path(member.name).parent_path() / target).lexically_normal();
    } else if (archive_entry_filetype(entry) == AE_IFREG) {
      member.offset = archive_filter_bytes(reader.get(), 0);
      member.size = archive_entry_size(entry);
    } else {
      continue;
    }
    places[member.name] = members.size();
    members.push_back(std::move(member));
  }
  follow_links(members, places, targets);
  return members;
}

}  // namespace reelfeed
