#include "reelfeed/read.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <latch>

#include "io/staged_file.hpp"
#include "storage/prefetch.hpp"
#include "storage/read_service.hpp"
#include "support.hpp"
#include "tensor/block.hpp"

namespace reelfeed {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;

template <typename Try>
bool succeeds(Try attempt) {
  try {
    attempt();
    return true;
  } catch (const Error&) {
    return false;
  }
}

class Read : public testing::Test {
 protected:
  /// Makes a file of random bytes, and returns them.
  std::string make(const std::string& name, int size) {
    std::string content(size, '\0');
    for (char& byte : content) byte = static_cast<char>(random_());
    write_text_file(folder_ / name, content);
    return content;
  }

  void evict(const std::string& name) const {
    const auto file = open_source(folder_ / name, {}, OnChange::ignore);
    fdatasync(file->fd());
    posix_fadvise(file->fd(), 0, 0, POSIX_FADV_DONTNEED);
  }

  std::int64_t cached_bytes(const std::string& name) const {
    const auto file = open_source(folder_ / name, {}, OnChange::ignore);
    const std::int64_t page = sysconf(_SC_PAGESIZE);
    std::vector<unsigned char> pages((file->size() + page - 1) / page);
    void* map = mmap(nullptr, file->size(), PROT_READ, MAP_SHARED, file->fd(), 0);
    mincore(map, file->size(), pages.data());
    munmap(map, file->size());
    return page * std::ranges::count_if(pages, [](unsigned char state) { return state & 1; });
  }

  bool can_be_cold(const std::string& name) const {
    evict(name);
    return cached_bytes(name) == 0;
  }

  static std::string text(std::future<Tensor>& future) {
    const Tensor tensor = future.get().to_host();
    return {tensor.data<char>(), tensor.bytes()};
  }

  static std::int64_t shared_bytes() {
    std::int64_t bytes = 0;
    for (const DriveReport& drive : Reader::shared().report()) bytes += drive.bytes;
    return bytes;
  }

  /// Reads a whole file through a service.
  std::future<std::string> submit(ReadService& service, const std::string& name) const {
    auto file = std::make_shared<SourceFile>(folder_ / name);
    const auto out = std::make_shared<std::string>(file->size(), '\0');
    const auto promise = std::make_shared<std::promise<std::string>>();
    service.submit({{file, 0, file->size(), reinterpret_cast<std::uint8_t*>(out->data()), kHost,
                     [=](const std::exception_ptr& error) {
                       error ? promise->set_exception(error) : promise->set_value(*out);
                     }}});
    return promise->get_future();
  }

  /// Whether `work` returns true in a forked child.
  template <typename Work>
  static bool in_child(Work work) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(120);
      _exit(work() ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    return status == 0;
  }

  void check_any_ranges(const std::vector<std::string>& backends, const std::string& device);

  std::minstd_rand random_{1};
  test::TemporaryFolder folder_;
};

void Read::check_any_ranges(const std::vector<std::string>& backends, const std::string& device) {
  const std::vector<std::string> contents{make("0", 3'000'001), make("1", 1 << 20), make("2", 511),
                                          make("3", 0)};
  test::Dice dice(6);
  for (const std::string& backend : backends) {
    for (const char* cache : {"auto", "direct", "keep"}) {
      for (const int request_bytes : {0, 4096 * dice.roll(4, 64)}) {
        SCOPED_TRACE(fmt::format("{} {} {}", backend, cache, request_bytes));
        evict("0");
        std::vector<ByteRange> ranges;
        std::vector<std::string> expected;
        for (int i = 0; i < 40; ++i) {
          const int file = std::max(dice.roll(-3, 3), 0);
          const int size = static_cast<int>(contents[file].size());
          // Often at a block's edge, or next to one.
          const auto pick = [&](int most) {
            const int any = dice.roll(0, std::min(most, 1 << dice.roll(8, 24)));
            return std::clamp(dice.flip() ? any : any / 4096 * 4096 + dice.roll(-2, 2) / 2, 0,
                              most);
          };
          const int offset = pick(size);
          const bool to_end = dice.roll(0, 7) == 0;
          const int length = to_end ? size - offset : pick(size - offset);
          ranges.push_back({folder_ / std::to_string(file), offset});
          if (!to_end) ranges.back().size = length;
          expected.push_back(contents[file].substr(offset, length));
        }
        Reader reader({backend, cache, dice.roll(0, 3), dice.roll(0, 9), request_bytes});
        auto futures = reader.read(ranges, {device});
        for (std::size_t i = 0; i < ranges.size(); ++i) {
          ASSERT_TRUE(text(futures[i]) == expected[i])
              << ranges[i].path << " at " << ranges[i].offset << " for " << expected[i].size();
        }
        for (const DriveReport& drive : reader.report()) EXPECT_EQ(drive.backend, backend);
      }
    }
  }
}

TEST_F(Read, AnyRangesThroughAPool) { check_any_ranges({"pread"}, "cpu"); }

TEST_F(Read, AnyRangesThroughARing) {
  if (!succeeds([] { const Uring ring; })) GTEST_SKIP() << "no io_uring";
  check_any_ranges({"uring"}, "cpu");
}

TEST_F(Read, AnyRangesToAGpu) {
  if (!succeeds([] { free_bytes_on_gpu(0); })) GTEST_SKIP() << "no GPU";
  check_any_ranges({"pread", succeeds([] { const Uring ring; }) ? "uring" : "pread"}, "cuda");
}

TEST_F(Read, AnyRangesThroughCuFile) {
  make("a", 1);
  if (!succeeds([&] {
        free_bytes_on_gpu(0);
        SourceFile(folder_ / "a").gpu_file();
      })) {
    GTEST_SKIP() << "no GPU, or no cuFile for this file system";
  }
  check_any_ranges({"cufile"}, "cuda");
}

TEST_F(Read, FillsOnlyItsPartOfAGivenTensor) {
  const std::string content = make("a", 1 << 20);
  const Tensor block = Tensor::empty({2 << 20}, DType::uint8);
  Reader reader({.cache = "direct"});
  for (const auto [skip, offset, size] : {std::array{4096, 0, 8192},
                                          {4096, 0, 300'001},
                                          {7, 4096, 8192},
                                          {4099, 3, 900'000},
                                          {4096, 1, 4095}}) {
    std::fill_n(block.data(), block.bytes(), '*');
    const Tensor out{{block.memory, block.data() + skip}, {size + 5000}};
    reader.read({{folder_ / "a", offset, size}}, {.out = {out}})[0].get();
    EXPECT_TRUE(std::string(block.data<char>(), block.bytes()) ==
                std::string(block.bytes(), '*').replace(skip, size, content, offset, size));
  }
}

TEST_F(Read, ABadRangeNamesItsFileAndOffsetAndTheOthersComplete) {
  const std::string content = make("a", 1000);
  const auto a = folder_ / "a";
  std::atomic<int> ready = 0;
  auto futures = Reader().read({{a, 990, 11},
                                {a, 990, 10},
                                {a, 1001},
                                {folder_ / "gone"},
                                {a, -1},
                                {folder_ / ""},
                                {a, 1, INT64_MAX},
                                {a, 1000}},
                               {.on_ready = [&](std::size_t index) { ready += 1 << index; }});
  const auto expect_error = [&](int index, const std::string& part) {
    EXPECT_THAT([&] { futures[index].get(); }, ThrowsMessage<Error>(HasSubstr(part)));
  };
  expect_error(0, a.string() + ": 11 bytes at offset 990 reach past its end, at 1000");
  EXPECT_EQ(text(futures[1]), content.substr(990));
  expect_error(2, "offset 1001");
  expect_error(3, "gone: No such file");
  expect_error(4, "negative");
  expect_error(5, "is a folder");
  expect_error(6, "reach past");
  EXPECT_EQ(text(futures[7]), "");
  EXPECT_EQ(ready, 255);
}

TEST_F(Read, GoesOnAfterInterruptionsAndShortReadsAndNamesAFault) {
  const std::string good = make("good", 500'000);
  make("bad", 600'000);
  make("shrinks", 700'000);
  std::atomic<unsigned> calls = 0;
  const auto troubled = [&](int fd, void* out, std::size_t size, off_t offset) -> ssize_t {
    const off_t file_size = lseek(fd, 0, SEEK_END);
    const unsigned call = ++calls;
    errno = file_size == 600'000 && offset == 131'072 ? EIO : call % 3 == 0 ? EINTR : 0;
    if (errno != 0) return -1;
    if (file_size == 700'000 && offset == 65'536) return 0;
    return std::min<ssize_t>(pread(fd, out, size, offset), call % 5 == 0 ? 1001 : 8192);
  };
  for (const char* cache : {"direct", "keep"}) {
    ReadService service({"pread", cache, 0, 4, 65'536}, {.pread = troubled});
    auto bad = submit(service, "bad");
    auto shrinks = submit(service, "shrinks");
    EXPECT_TRUE(submit(service, "good").get() == good);
    EXPECT_THAT([&] { bad.get(); },
                ThrowsMessage<InputError>(HasSubstr("bad: Input/output error at byte 131072")));
    EXPECT_THAT([&] { shrinks.get(); },
                ThrowsMessage<InputError>(AllOf(HasSubstr("shrinks: "), HasSubstr("byte 65536"))));
  }
}

TEST_F(Read, UsesThePageCacheWhereDirectReadsAreRefused) {
  const std::string content = make("a", 300'000);
  const auto refusing = [](int fd, void* out, std::size_t size, off_t offset) -> ssize_t {
    errno = EINVAL;
    return (fcntl(fd, F_GETFL) & O_DIRECT) != 0 ? -1 : pread(fd, out, size, offset);
  };
  ReadService service({"pread", "direct"}, {.pread = refusing});
  EXPECT_TRUE(submit(service, "a").get() == content);
  EXPECT_EQ(service.status()[0].direct_bytes, 0);
}

TEST_F(Read, AStalledDriveHoldsUpNoOther) {
  const std::string stalled = make("stalled", 1 << 20);
  const std::string quick = make("quick", 5000);
  std::latch released(1);
  const ReadSystem system{[](const SourceFile& file) { return Drive{file.name().filename()}; },
                          [&](int fd, void* out, std::size_t size, off_t offset) {
                            if (lseek(fd, 0, SEEK_END) == 1 << 20) released.wait();
                            return pread(fd, out, size, offset);
                          }};
  ReadService service({"pread", "direct", 0, 0, 4096}, system);
  auto first = submit(service, "stalled");
  auto second = submit(service, "quick");
  EXPECT_EQ(second.wait_for(std::chrono::seconds(60)), std::future_status::ready);
  EXPECT_EQ(first.wait_for(std::chrono::seconds(0)), std::future_status::timeout);
  released.count_down();
  EXPECT_TRUE(first.get() == stalled && second.get() == quick);
}

TEST_F(Read, GoesPastThePageCacheUntilARangeIsReadAgain) {
  constexpr int kSize = 4 << 20;
  const std::string content = make("a", kSize);
  if (!can_be_cold("a") || SourceFile(folder_ / "a").handle(true).alignment == 0) {
    GTEST_SKIP() << "this file system is always in memory";
  }
  Reader reader;
  for (const bool again : {false, true, true}) {
    EXPECT_TRUE(text(reader.read({{folder_ / "a"}})[0]) == content);
    EXPECT_TRUE(again ? cached_bytes("a") > kSize / 2 : cached_bytes("a") == 0) << again;
  }
  std::map<bool, DriveReport> by_memory;
  for (const DriveReport& drive : reader.report()) by_memory[drive.drive == "memory"] = drive;
  EXPECT_EQ(by_memory[false].direct_bytes, kSize);
  EXPECT_EQ(by_memory[false].bytes, 2 * kSize);
  EXPECT_EQ(by_memory[true].bytes, kSize);
}

TEST_F(Read, StopsOnRequest) {
  make("a", 1 << 20);
  std::stop_source stop;
  Reader reader({"pread", "keep", 1, 1, 4096});
  auto futures = reader.read(
      {{folder_ / "a"}, {folder_ / "a"}},
      {.on_ready = [&](std::size_t) { stop.request_stop(); }, .stop = stop.get_token()});
  EXPECT_EQ(futures[0].get().bytes(), 1 << 20);
  EXPECT_THROW(futures[1].get(), Cancelled);
}

#ifndef __SANITIZE_THREAD__  // It allows no threads after a fork.
TEST_F(Read, WorksInAChildWithFewDescriptorsNoLockedMemoryOrNoRing) {
  const std::array contents{make("0", 5000), make("1", 6000)};
  std::vector<ByteRange> ranges(1000);
  for (std::size_t i = 0; i < ranges.size(); ++i) ranges[i].path = folder_ / std::to_string(i % 2);
  Reader reader({.cache = "direct"});
  const auto reads_all = [&](Reader& with) {
    auto futures = with.read(ranges);
    std::size_t i = 0;
    return std::ranges::all_of(futures,
                               [&](auto& future) { return text(future) == contents[i++ % 2]; });
  };
  ASSERT_TRUE(reads_all(reader) && reads_all(Reader::shared()));

  EXPECT_TRUE(in_child([&] {
    const rlimit files{256, 256};
    const rlimit locked{0, 0};
    return setrlimit(RLIMIT_NOFILE, &files) == 0 && setrlimit(RLIMIT_MEMLOCK, &locked) == 0 &&
           reads_all(reader) && reads_all(Reader::shared());
  }));

  if (prctl(PR_GET_SECCOMP) < 0) GTEST_SKIP() << "no seccomp, to forbid io_uring as containers do";
  for (const unsigned forbidden : {SYS_io_uring_setup, SYS_io_uring_enter}) {
    EXPECT_TRUE(in_child([&] {
      std::array<sock_filter, 4> rules{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, forbidden, 0, 1),
                                        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
                                        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
      const sock_fprog filter{rules.size(), rules.data()};
      return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
             prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0 && reads_all(reader) &&
             reader.report()[0].backend == "pread" && !succeeds([] { Reader({"uring"}); });
    }));
  }
}
#endif

TEST_F(Read, PrefetchGivesAnyPacketsOfAFileAPartOrMemory) {
  const std::string content = make("a", 8 << 20);
  constexpr int kBase = 12'345;
  constexpr int kSize = 7 << 20;
  const auto memory =
      std::make_shared<std::vector<std::uint8_t>>(content.begin() + kBase, content.end());
  test::Dice dice(2);
  for (int round = 0; round < 18; ++round) {
    std::vector<Packet> packets;
    for (int position = 0; packets.size() < 300; position += packets.back().size) {
      const int size = dice.roll(1, 1 << dice.roll(4, 17));
      position += dice.roll(0, 30) == 0 ? dice.roll(-500'000, 500'000) : dice.roll(0, 1) * 3000;
      position = std::clamp(position, 0, kSize - size);
      packets.push_back({position, size});
    }
    if (round % 2 == 0) evict("a");
    const Extent extent = std::array{Extent{}, Extent{folder_ / "a", kBase, kSize},
                                     Extent{.memory = memory}}[round % 3];
    PacketPrefetch ahead(open_source(folder_ / "a", extent), packets);
    for (std::size_t i = 0; i < packets.size(); i += dice.roll(0, 20) == 0 ? dice.roll(0, 50) : 1) {
      std::vector<std::uint8_t> out(packets[i].size);
      ahead.read(i, out);
      ASSERT_TRUE(std::string(out.begin(), out.end()) ==
                  content.substr(packets[i].position + (round % 3 > 0 ? kBase : 0), out.size()));
    }
  }
}

TEST_F(Read, PrefetchLoadsOnlyItsPacketsAndQueuesOnlyWhenCold) {
  make("a", 8 << 20);
  if (!can_be_cold("a")) GTEST_SKIP() << "this file system is always in memory";
  std::vector<Packet> packets(50);
  for (int i = 0; i < 50; ++i) packets[i] = {(2 << 20) + i * 20'000, 20'000};
  std::vector<std::uint8_t> out(20'000);
  for (const int queued : {1'000'000, 0}) {
    const std::int64_t before = shared_bytes();
    PacketPrefetch ahead(open_source(folder_ / "a"), packets);
    for (std::size_t i = 0; i < packets.size(); ++i) ahead.read(i, out);
    EXPECT_EQ(shared_bytes() - before, queued);
    EXPECT_LE(cached_bytes("a"), 1'100'000);
  }
}

TEST_F(Read, PrefetchFailsOnlyAtWhatIsMissing) {
  make("a", 100'000);
  const std::vector<Packet> packets{{0, 40'000}, {40'000, 40'000}};
  PacketPrefetch ahead(open_source(folder_ / "a", {}, OnChange::ignore), packets);
  std::filesystem::resize_file(folder_ / "a", 79'000);
  evict("a");
  std::vector<std::uint8_t> out(40'000);
  ahead.read(0, out);
  EXPECT_THAT([&] { ahead.read(1, out); }, ThrowsMessage<InputError>(HasSubstr("cut short")));

  std::vector<std::string> names;
  std::vector<std::string> contents;
  for (int i = 0; i < 20; ++i) {
    names.push_back(folder_ / std::to_string(i));
    contents.push_back(i == 5 ? "" : make(names.back(), 9000 + i));
    if (i != 5 && i % 4 != 3) evict(names.back());
  }
  FilePrefetch files(names);
  int taken = 0;
  for (std::size_t i = 0; i < names.size(); i += i == 9 ? 3 : 1) {
    if (!files.take(i, out)) continue;
    ++taken;
    EXPECT_TRUE(i != 5 && i % 4 != 3) << "the missing and the cached are left to the caller";
    EXPECT_TRUE(std::string(out.begin(), out.end()) == contents[i]) << i;
  }
  EXPECT_EQ(taken > 0, can_be_cold("0"));
}

}  // namespace
}  // namespace reelfeed
