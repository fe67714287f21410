#include "io/tar_writer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

namespace reelfeed {
namespace {

constexpr std::size_t kTarBlockBytes = 512;
constexpr std::size_t kTarNameBytes = 100;
constexpr std::array<std::uint8_t, 2 * kTarBlockBytes> kTarZeros{};

}  // namespace

void TarWriter::add(const std::string& name, Bytes content) {
  begin_member(name, std::ssize(content));
  file_.append(content);
  pad(std::ssize(content));
}

void TarWriter::add(const std::string& name, const ByteSource& from, std::int64_t offset,
                    std::int64_t size) {
  constexpr std::int64_t kCopiedAtOnce = 4 << 20;
  begin_member(name, size);
  std::vector<std::uint8_t> part;
  for (std::int64_t done = 0; done < size; done += kCopiedAtOnce) {
    part.resize(std::min(kCopiedAtOnce, size - done));
    from.read(offset + done, part);
    file_.append(part);
  }
  pad(size);
}

void TarWriter::finish() { file_.append(kTarZeros); }

void TarWriter::begin_member(const std::string& name, std::int64_t size) {
  if (name.size() > kTarNameBytes) {
    const std::int64_t with_zero = std::ssize(name) + 1;
    write_header("././@LongLink", with_zero, 'L');
    file_.append(std::string_view(name.c_str(), with_zero));
    pad(with_zero);
  }
  write_header(std::string_view(name).substr(0, kTarNameBytes), size, '0');
}

void TarWriter::write_header(std::string_view name, std::int64_t size, char type) {
  enum Offset { kMode = 100, kUser = 108, kGroup = 116, kSize = 124, kTime = 136 };
  enum LaterOffset { kChecksum = 148, kType = 156, kMagic = 257 };
  std::array<std::uint8_t, kTarBlockBytes> header{};
  const auto put = [&](int offset, std::string_view text) {
    std::ranges::copy(text, header.begin() + offset);
  };
  put(0, name);
  put(kMode, "0000644");
  put(kUser, "0000000");
  put(kGroup, "0000000");
  put(kTime, "00000000000");
  put(kChecksum, "        ");
  put(kType, {&type, 1});
  put(kMagic, "ustar  ");
  if (size < std::int64_t{1} << 33) {
    put(kSize, fmt::format("{:011o}", size));
  } else {
    // Eleven octal digits end at 8 GiB. A first bit of 1 marks a binary number.
    header[kSize] = 0x80;
    for (int i = 0; i < 8; ++i) header[kTime - 1 - i] = size >> 8 * i & 255;
  }
  put(kChecksum, fmt::format("{:06o}{}", std::accumulate(header.begin(), header.end(), 0), '\0'));
  file_.append(header);
}

void TarWriter::pad(std::int64_t size) {
  file_.append(Bytes(kTarZeros).first(-static_cast<std::size_t>(size) % kTarBlockBytes));
}

}  // namespace reelfeed
