#include "input/index_cache.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "support.hpp"

namespace reelfeed {
namespace {

std::string hex_of(std::string_view bytes) {
  return fmt::format(
      "{:02x}",
      fmt::join(Bytes(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()), ""));
}

/// If this fails, a field of Index has changed. That needs a version 6.
TEST(IndexCache, Version5StaysAsItIs) {
  Index index = test::plain_index(3, {0, 2});
  auto stream = std::make_shared<Stream>(*index.stream);
  stream->codec = "h264";
  stream->extradata = {1, 200};
  stream->format.size = {640, 360};
  index.stream = stream;
  const std::string stored = encode_index("key", index);
  EXPECT_EQ(
      hex_of(stored),
      "7265656c666565642d696e64657820350a363532316137346406d601ca01f201020000000000000100000000"
      "08d001646c68000000020000020000000000000000800ad00500100000000404040000808080f00700000002"
      "3c02020200000000000000000000000000040404000000040290030000000001000100000000000000060002"
      "00020202040204040000ffffffffffffffffff0100000404ffffffffffffffffff01000008000204060000");
  const auto read = decode_index("key", stored);
  ASSERT_TRUE(read);
  EXPECT_EQ(encode_index("key", read.value_or(index)), stored);
  EXPECT_FALSE(decode_index("other", stored));
  for (std::size_t length = 0; length < stored.size(); ++length)
    ASSERT_FALSE(decode_index("key", stored.substr(0, length)));
}

}  // namespace
}  // namespace reelfeed
