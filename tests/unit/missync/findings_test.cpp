#include <algorithm>
#include <map>

#include "missync/findings.hpp"
#include "support.hpp"

namespace reelfeed::missync {
namespace {

StackFrame source(const std::string& file, int line, const std::string& function = "f") {
  return {.function = function, .file = file, .line = line, .module = "/app/program"};
}

StackFrame symbol(const std::string& module, const std::string& function,
                  std::uint64_t offset = 1) {
  return {.function = function, .module = module, .offset = offset};
}

StackFrame scripted(const std::string& file, int line) {
  return {.function = "step", .file = file, .line = line, .python = true};
}

StackFrame user_frame_of(const Stack& stack, const Ownership& ownership = {}) {
  return Place(stack, ownership).frame();
}

TEST(MissyncPlaces, AreTheFirstFrameOfTheUsers) {
  const StackFrame user = source("/app/a.cu", 7), caller = source("/app/main.cu", 3);
  const StackFrame runtime = symbol("/app/program", "cudaMalloc");
  EXPECT_EQ(user_frame_of(
                {symbol("/x/libcuda.so.1", ""), symbol("/app/program", ""), runtime, user, caller}),
            user);
  EXPECT_EQ(user_frame_of(
                {source("/x/cub/device/dispatch.cuh", 1), source("/x/thrust/reduce.inl", 2), user}),
            user);
  EXPECT_EQ(user_frame_of({source("/tmp/tmpxft_1_a.cudafe1.stub.c", 1, "__device_stub__Z4fillPi"),
                           source("/app/a.cu", 2, "fill"), user}),
            user);
  // The kernel's host function can be gone, by a tail call.
  EXPECT_EQ(user_frame_of({symbol("/app/program", "__device_stub__Z4fillPi"), user, caller}), user);

  const StackFrame helper = source("/home/thrust/examples/a.cu", 7, "cudaHelper");
  EXPECT_EQ(user_frame_of({helper, caller}), helper);
  EXPECT_EQ(user_frame_of({user, caller}, {{}, {"a.cu"}}), caller);
  const StackFrame installed = scripted("/venv/site-packages/mine/a.py", 4);
  EXPECT_EQ(user_frame_of({installed, scripted("/app/a.py", 9)}).line, 9);
  EXPECT_EQ(user_frame_of({installed, scripted("/app/a.py", 9)}, {{"mine/*"}, {}}), installed);
  EXPECT_EQ(user_frame_of({symbol("/x/libtorch_cuda.so", "g"), installed}), installed);
}

/// The findings of a copy and the wait that follows it.
std::vector<Kind> kinds_of_pair(Memory from, Memory to, const Stack& copier, const Stack& waiter) {
  const Facts copy{Op::copy, from, to, true};
  Recording recording;
  recording.stacks = {{}, copier, waiter};
  recording.events = {{"copy", copy, 1, {1, 8, 20}},
                      {"wait", {Op::stream_wait}, 2, {1, 8, 10}, copy, 1}};
  std::vector<Kind> kinds;
  for (const Finding& finding : judge(recording, {}, {}).findings) kinds.push_back(finding.kind);
  return kinds;
}

TEST(MissyncFindings, AWaitIsHiddenOnlyInsideOneLibraryCall) {
  using testing::ElementsAre;
  using enum Memory;
  const StackFrame user = source("/app/a.cu", 7), next = source("/app/a.cu", 8);
  const Stack copier{symbol("/x/libcublas.so", "cublasSdot", 1), user};
  const Stack waiter{symbol("/x/libcublas.so", "cublasSdot", 2), user};
  EXPECT_THAT(kinds_of_pair(device, pinned, copier, waiter), ElementsAre(Kind::hidden_wait));
  EXPECT_THAT(kinds_of_pair(device, pageable, copier, waiter),
              ElementsAre(Kind::pageable_copy, Kind::hidden_wait));
  EXPECT_THAT(kinds_of_pair(pinned, device, copier, waiter), ElementsAre(Kind::blocking_copy));
  EXPECT_THAT(kinds_of_pair(pageable, device, copier, waiter), ElementsAre(Kind::pageable_copy));
  EXPECT_THAT(kinds_of_pair(device, pinned, {user}, {user}), ElementsAre());
  EXPECT_THAT(kinds_of_pair(device, pinned, copier, {waiter[0], next}), ElementsAre());
  EXPECT_THAT(kinds_of_pair(device, pinned, {copier[0], user, user}, {waiter[0], user, next}),
              ElementsAre());
}

TEST(MissyncFindings, GroupingLosesNothingAndRanksByTime) {
  for (unsigned seed = 0; seed < 50; ++seed) {
    test::Dice dice(seed);
    Recording recording;
    std::map<int, Cost> by_line;
    for (int i = 0; i < 40; ++i) {
      const int line = dice.roll(1, 8);
      const auto amount = [&] { return static_cast<std::uint64_t>(dice.roll(1, 1000)); };
      const Cost cost{amount(), amount(), amount()};
      recording.stacks.push_back({source("/app/a.cu", line), source("/app/b.cu", i)});
      recording.events.push_back({"wait", {Op::device_wait}, recording.stacks.size() - 1, cost});
      by_line[line] += cost;
    }
    const auto findings = judge(recording, {}, {}).findings;
    ASSERT_EQ(findings.size(), by_line.size());
    for (const Finding& finding : findings) {
      const Cost &got = finding.cost, &sum = by_line[finding.place.line];
      EXPECT_EQ(std::tie(got.count, got.bytes, got.nanoseconds),
                std::tie(sum.count, sum.bytes, sum.nanoseconds));
    }
    EXPECT_TRUE(std::ranges::is_sorted(findings, std::greater(),
                                       [](const Finding& f) { return f.cost.nanoseconds; }));
  }
}

TEST(MissyncFindings, AnAllocationOnAnIdleGpuCountsOnlyInARange) {
  Recording recording;
  recording.stacks.push_back({source("/app/a.cu", 7)});
  recording.events.push_back({"cudaMalloc", {Op::allocate}, 1, {1, 8, 10}});
  EXPECT_EQ(judge(recording, {}, {}).setup_memory_calls.count, 1);
  recording.run.range = "warm";
  EXPECT_EQ(judge(recording, {}, {}).count(Standing::fresh), 1);
}

}  // namespace
}  // namespace reelfeed::missync
