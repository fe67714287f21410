#include <set>

#include "missync/streams.hpp"
#include "support.hpp"

namespace reelfeed::missync {
namespace {

/// CUDA's ordering rules at their plainest: each point holds all the work that comes before it.
struct OrderModel {
  static constexpr int kStreams = 5;  ///< The legacy one, two that block, and two that do not.
  static bool blocks(int stream) { return stream == 1 || stream == 2; }

  std::array<std::set<int>, kStreams> ends;
  std::array<std::set<int>, 2> events;
  std::vector<int> stream_of_work;
  std::set<int> awaited;

  std::set<int>& end_of(int stream) {
    for (int other = 0; other < kStreams; ++other) {
      if ((stream == 0 && blocks(other)) || (other == 0 && blocks(stream))) {
        ends[stream].insert(ends[other].begin(), ends[other].end());
      }
    }
    return ends[stream];
  }

  void apply(Op op, int stream, int event) {
    const auto add = [](std::set<int>& to, const std::set<int>& more) {
      to.insert(more.begin(), more.end());
    };
    if (op == Op::work) {
      end_of(stream).insert(static_cast<int>(stream_of_work.size()));
      stream_of_work.push_back(stream);
    }
    if (op == Op::record_event) events[event] = end_of(stream);
    if (op == Op::follow_event) add(end_of(stream), events[event]);
    if (op == Op::stream_wait) add(awaited, end_of(stream));
    if (op == Op::event_wait) add(awaited, events[event]);
    if (op == Op::device_wait) {
      for (const auto& end : ends) add(awaited, end);
    }
  }

  bool has_active(bool blocking_only) const {
    for (int work = 0; work < std::ssize(stream_of_work); ++work) {
      if (!awaited.contains(work) && (!blocking_only || blocks(stream_of_work[work]))) return true;
    }
    return false;
  }
};

Call call_on(Op op, int stream, std::uintptr_t context = 8) {
  Call call;
  call.facts.op = op;
  call.context = context;
  call.stream = stream == 0 ? StreamId{StreamId::kLegacy, context} : StreamId{16U * stream, 0};
  call.makes_blocking = OrderModel::blocks(stream);
  return call;
}

Facts described(const Streams& streams, Call call) {
  streams.describe(call);
  return call.facts;
}

TEST(MissyncStreams, AgreeWithTheOrderingRules) {
  constexpr std::array kOps{Op::work,        Op::work,        Op::record_event, Op::follow_event,
                            Op::stream_wait, Op::stream_wait, Op::event_wait,   Op::device_wait};
  for (unsigned seed = 0; seed < 200; ++seed) {
    test::Dice dice(seed);
    Streams streams;
    OrderModel model;
    for (int i = 1; i < OrderModel::kStreams; ++i) streams.apply(call_on(Op::create_stream, i));
    for (int step = 0; step < 60; ++step) {
      const int stream = dice.roll(0, OrderModel::kStreams - 1), event = dice.roll(0, 1);
      Call call = call_on(kOps[dice.roll(0, kOps.size() - 1)], stream);
      call.event = 100 + event;
      streams.apply(call);
      model.apply(call.facts.op, stream, event);
      ASSERT_EQ(described(streams, call_on(Op::work, 0)).beside_blocking, model.has_active(true))
          << "seed " << seed << ", step " << step;
      ASSERT_EQ(described(streams, call_on(Op::release, 3)).busy, model.has_active(false))
          << "seed " << seed << ", step " << step;
    }
  }
}

TEST(MissyncStreams, EndWithTheirContextAndDoNotMeetAcrossContexts) {
  Streams streams;
  streams.apply(call_on(Op::create_stream, 1));
  streams.apply(call_on(Op::work, 1));
  EXPECT_FALSE(described(streams, call_on(Op::work, 0, 24)).beside_blocking);
  streams.apply(call_on(Op::device_wait, 0, 24));
  streams.forget_context(24);
  EXPECT_TRUE(described(streams, call_on(Op::work, 0)).beside_blocking);
  streams.forget_context(8);
  EXPECT_FALSE(described(streams, call_on(Op::work, 0)).beside_blocking);
}

}  // namespace
}  // namespace reelfeed::missync
