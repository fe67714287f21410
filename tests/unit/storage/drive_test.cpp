#include "storage/drive.hpp"

#include <sys/sysmacros.h>

#include "io/staged_file.hpp"
#include "storage/drive_queue.hpp"
#include "storage/staging_ring.hpp"
#include "support.hpp"

namespace reelfeed {
namespace {

/// The parts of /sys and /proc that tell of block devices, laid out as Linux does.
class MockSystem {
 public:
  void add(const std::string& number, const std::string& path,
           const std::vector<std::string>& slaves = {}) {
    const auto folder = root_ / "sys/devices" / path;
    const std::string name = folder.filename();
    make_folder(folder / "slaves");
    if (!folder.parent_path().string().ends_with("block"))
      write_text_file(folder / "partition", "1");
    for (const auto& link : {"sys/dev/block/" + number, "sys/class/block/" + name}) {
      make_folder((root_ / link).parent_path());
      std::filesystem::create_symlink(folder, root_ / link);
    }
    for (const auto& slave : slaves) {
      std::filesystem::create_symlink(root_ / "sys/class/block" / slave, folder / "slaves" / slave);
    }
  }
  void write(const std::string& file, const std::string& text) {
    write_text_file(root_ / file, text);
  }
  Drive find(unsigned major, unsigned minor) {
    return find_drive(makedev(major, minor), root_ / "");
  }

 private:
  test::TemporaryFolder root_;
};

TEST(Drive, IsFoundThroughPartitionsArraysAndVolumes) {
  using enum Drive::Kind;
  using testing::FieldsAre;
  MockSystem system;
  system.add("8:0", "pci0/block/sda");
  system.add("8:1", "pci0/block/sda/sda1");
  system.add("8:2", "pci0/block/sda/sda2");
  system.add("8:16", "pci1/block/sdb");
  system.add("259:0", "pci2/block/nvme10n1");
  system.add("259:1", "pci2/block/nvme10n2");
  system.add("259:2", "pci2/block/nvme10n2/nvme10n2p1");
  system.add("9:0", "virtual/block/md0", {"sda2", "sdb"});
  system.add("9:1", "virtual/block/md0/md0p1");
  system.add("253:0", "virtual/block/dm-0", {"md0p1"});
  system.add("253:1", "virtual/block/dm-1", {"sda1", "sda2"});
  system.write("proc/self/mountinfo",
               "30 1 0:27 / /dev/shm rw shared:3 - tmpfs tmpfs rw\n"
               "31 1 0:40 / /a rw - nfs4 filer:/export/a rw\n"
               "32 1 0:41 / /b rw - nfs4 filer:/export/b rw\n"
               "33 1 0:42 / /c rw - cifs //nas/share rw\n"
               "34 1 0:43 /home /d rw - btrfs /dev/sda1 rw\n"
               "35 1 0:44 / /e rw - overlay overlay rw\n");

  EXPECT_THAT(system.find(8, 1), FieldsAre("sda", disk, 1));
  EXPECT_THAT(system.find(259, 0), FieldsAre("nvme10", disk, 1));
  EXPECT_THAT(system.find(259, 2), FieldsAre("nvme10", disk, 1));
  EXPECT_THAT(system.find(9, 0), FieldsAre("sda+sdb", disk, 2));
  EXPECT_THAT(system.find(253, 0), FieldsAre("sda+sdb", disk, 2));
  EXPECT_THAT(system.find(253, 1), FieldsAre("sda", disk, 1));
  EXPECT_THAT(system.find(0, 27), FieldsAre("memory", memory, 1));
  EXPECT_THAT(system.find(0, 40), FieldsAre("filer", network, 1));
  EXPECT_THAT(system.find(0, 41), FieldsAre("filer", network, 1));
  EXPECT_THAT(system.find(0, 42), FieldsAre("//nas", network, 1));
  EXPECT_THAT(system.find(0, 43), FieldsAre("sda", disk, 1));
  EXPECT_THAT(system.find(0, 44), FieldsAre("device 0:44", disk, 1));
}

/// Tunes against a drive that gives full bandwidth from `knee` requests on.
QueueSetting tune_towards(Tuner& tuner, int knee, double request_bytes) {
  for (int i = 0; i < 2000; ++i)
    tuner.observe(std::min(tuner.setting().depth, knee), request_bytes);
  return tuner.best();
}

TEST(Tuner, FollowsTheKneeUpAndDownAndStopsThere) {
  Tuner tuner(tuning_range({}, {0, 0}));
  for (const int knee : {50, 3, 20, 100, 7}) {
    const QueueSetting found = tune_towards(tuner, knee, 4096);
    EXPECT_GE(found.depth, knee * 0.97);
    EXPECT_LE(found.depth, knee * 4 / 3 + 1) << "one step less would do";
    EXPECT_EQ(found.request_bytes, 1 << 20) << "small reads say nothing of the size";
  }
}

TEST(Tuner, LeavesWhatIsPinned) {
  Tuner depth(tuning_range({}, {5, 0}));
  EXPECT_EQ(tune_towards(depth, 64, 1 << 20).depth, 5);
  Tuner size(tuning_range({}, {0, 8192}));
  EXPECT_EQ(tune_towards(size, 64, 8192), (QueueSetting{64, 8192}));
}

TEST(DriveQueue, ASmallReadNeedNotWaitForAnotherCallersLargeOne) {
  DriveQueue queue(tuning_range({}, {1, 1 << 20}));
  const auto small = std::make_shared<ReadJob>(ReadJob{.size = 1});
  queue.add(std::make_shared<ReadJob>(ReadJob{.size = 1 << 30}), {});
  queue.add(small, std::this_thread::get_id());
  for (bool served = false; !served;) {
    const ReadRequest request = queue.take(0);
    EXPECT_FALSE(queue.ready());
    queue.answered(request, 0);
    served = queue.finished(request, nullptr, 0);
  }
  EXPECT_EQ(small->cut, 1);
  EXPECT_LE(queue.totals().bytes, 33 << 20);
}

TEST(DriveQueue, StopsReadingWhileTheDestinationLags) {
  DriveQueue queue(tuning_range({}, {4, 4096}));
  queue.add(std::make_shared<ReadJob>(ReadJob{.size = 1 << 30}), {});
  int taken = 0;
  for (; queue.ready(); ++taken) queue.answered(queue.take(0), 0);
  EXPECT_EQ(taken, 10);
}

class CountingPort : public GpuPort {
 public:
  explicit CountingPort(int& pinned) : pinned_(pinned) {}
  void pin(std::span<std::uint8_t> /*memory*/) override { ++pinned_; }
  void copy(std::span<const std::uint8_t> /*from*/, std::uint8_t* /*to*/,
            std::function<void(std::exception_ptr)> /*done*/) override {}
  double cpu_seconds() override { return 0; }

 private:
  int& pinned_;
};

TEST(StagingRing, PinsLittleForLittleAndNothingAtALatePeak) {
  constexpr std::int64_t kRequest = 4 << 20;
  int pinned = 0;
  StagingRing ring(std::make_unique<CountingPort>(pinned));
  ring.expect(kRequest, 32 * kRequest);
  EXPECT_EQ(pinned, 1);
  for (int i = 0; i < 100; ++i) ring.expect(kRequest, 32 * kRequest);
  EXPECT_EQ(pinned, 5);
  std::deque<StagingRing::SlotLease> peak;
  for (int i = 0; i < 32; ++i) peak.emplace_back(ring, kRequest);
  EXPECT_EQ(pinned, 5);
}

TEST(StagingRing, LeasesNeverOverlapAndAllComesBack) {
  StagingRing ring(nullptr);
  std::map<std::uint8_t*, std::pair<int, std::unique_ptr<StagingRing::SlotLease>>> held;
  const std::uint8_t* first = StagingRing::SlotLease(ring, 1).data();
  test::Dice dice(1);
  for (int i = 0; i < 2000; ++i) {
    if (held.size() > 20) held.erase(std::next(held.begin(), dice.roll(0, 20)));
    const int bytes = dice.roll(1, 1 << dice.roll(1, 24));
    auto lease = std::make_unique<StagingRing::SlotLease>(ring, bytes);
    std::uint8_t* data = lease->data();
    ASSERT_TRUE(held.try_emplace(data, bytes, std::move(lease)).second);
    for (auto a = held.begin(), b = std::next(a); b != held.end(); a = b++) {
      ASSERT_LE(a->first + a->second.first, b->first);
    }
  }
  held.clear();
  EXPECT_EQ(StagingRing::SlotLease(ring, StagingRing::kSlabBytes).data(), first);
}

}  // namespace
}  // namespace reelfeed
