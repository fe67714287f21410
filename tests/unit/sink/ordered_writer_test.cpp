#include "sink/ordered_writer.hpp"

#include <fcntl.h>

#include <future>

#include "support.hpp"

namespace reelfeed {
namespace {

using namespace std::chrono_literals;

TEST(OrderedWriter, WritesInOrderWithAWindowSmallerThanAPiece) {
  const test::TemporaryFolder folder;
  const Descriptor file(open((folder / "out").c_str(), O_WRONLY | O_CREAT, 0600));
  const CancelToken cancel;
  OrderedWriter writer(file.get(), 1, cancel);
  std::atomic<std::int64_t> next{0};
  {
    std::array<std::jthread, 6> threads;
    for (auto& thread : threads) {
      thread = std::jthread([&] {
        for (std::int64_t i = 0; (i = next++) < 200;) {
          const std::vector<std::uint8_t> piece(3, i);
          i % 7 == 0 ? writer.skip(3 * i, 3) : writer.put(3 * i, piece);
        }
      });
    }
  }
  ASSERT_TRUE(writer.drained(30s));
  std::string expected;
  for (int i = 0; i < 200; ++i) expected.append(i % 7 == 0 ? 0 : 3, static_cast<char>(i));
  EXPECT_EQ(test::read_text(folder / "out"), expected);
}

TEST(OrderedWriter, HoldsBackWhatLiesBeyondItsWindowUntilStopped) {
  const Descriptor sink(open("/dev/null", O_WRONLY));
  CancelToken cancel;
  OrderedWriter writer(sink.get(), 10, cancel);
  const std::vector<std::uint8_t> piece(5);
  writer.put(5, piece);
  auto beyond = std::async(std::launch::async, [&] { writer.put(10, piece); });
  EXPECT_EQ(beyond.wait_for(100ms), std::future_status::timeout);
  cancel.stop();
  EXPECT_THROW(beyond.get(), Cancelled);
}

}  // namespace
}  // namespace reelfeed
