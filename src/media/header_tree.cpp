#include "media/header_tree.hpp"

#include <algorithm>
#include <bit>

#include "media/big_endian.hpp"

namespace reelfeed {
namespace {

using Part = HeaderTree::Part;

std::int64_t end_of(std::int64_t first, std::uint64_t size, Part parent) {
  const std::uint64_t room = std::max<std::int64_t>(parent.end - first, 0);
  return std::min(first + static_cast<std::int64_t>(std::min(size, room)), parent.end);
}

}  // namespace

std::uint64_t HeaderTree::number(std::int64_t at, std::int64_t count) {
  const auto holds = [&](const Block& block) { return at >= block.at && at + count <= block.end; };
  // A walk asks for several numbers of each element, and those are nearly always in one block.
  if (!holds(blocks_[latest_])) latest_ = std::ranges::find_if(blocks_, holds) - blocks_.begin();
  if (latest_ == blocks_.size()) {
    constexpr std::int64_t kBlockBytes = 4096;
    Block& block = blocks_[latest_ = blocks_read_++ % blocks_.size()];
    block.bytes.resize(kBlockBytes);
    block.at = at;
    block.end = at + kBlockBytes;
    const std::size_t read = file_.read_some(at, block.bytes);
    std::ranges::fill(std::span(block.bytes).subspan(read), 0);
  }
  const Block& block = blocks_[latest_];
  return big_endian({block.bytes.data() + (at - block.at), static_cast<std::size_t>(count)});
}

std::vector<Part> HeaderTree::children(Part parent, std::uint32_t type, std::size_t most) {
  std::vector<Part> found;
  for (int i = 0; i < kMostParts && found.size() < most && parent.first < parent.end; ++i) {
    const auto [its_type, part] = format_ == Format::mp4 ? box(parent) : element(parent);
    if (part.first > part.end) break;
    if (its_type == type) found.push_back(part);
    parent.first = part.end;
  }
  return found;
}

Part HeaderTree::find(Part parent, std::initializer_list<std::uint32_t> path) {
  for (const auto type : path) {
    const auto found = children(parent, type, 1);
    parent = found.empty() ? Part{} : found.front();
  }
  return parent;
}

std::pair<std::uint64_t, Part> HeaderTree::box(Part rest) {
  const std::uint64_t size = number(rest.first, 4);
  const std::uint64_t whole = size == 1 ? number(rest.first + 8, 8) : size == 0 ? ~0ULL : size;
  return {number(rest.first + 4, 4),
          {rest.first + (size == 1 ? 16 : 8), end_of(rest.first, whole, rest)}};
}

std::pair<std::uint64_t, Part> HeaderTree::element(Part rest) {
  const auto length_at = [&](std::int64_t at) {
    return std::countl_zero(static_cast<std::uint8_t>(number(at, 1) | 1)) + 1;
  };
  const int id_length = length_at(rest.first);
  const int size_length = length_at(rest.first + id_length);
  const std::uint64_t unknown = (std::uint64_t{1} << 7 * size_length) - 1;
  const std::uint64_t size = number(rest.first + id_length, size_length) & unknown;
  const std::int64_t first = rest.first + id_length + size_length;
  return {number(rest.first, id_length),
          {first, end_of(first, size == unknown ? ~0ULL : size, rest)}};
}

Margins checked_margins(double left, double top, double right, double bottom, Size size) {
  const bool fits = left >= 0 && top >= 0 && right >= 0 && bottom >= 0 &&
                    left + right < size.width && top + bottom < size.height;
  if (!fits) return {};
  return {static_cast<int>(left), static_cast<int>(top), static_cast<int>(right),
          static_cast<int>(bottom)};
}

}  // namespace reelfeed
