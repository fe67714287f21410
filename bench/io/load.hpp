#pragma once
#include "bench/io/inputs.hpp"
#include "storage/read_service.hpp"

namespace reelfeed::bench {

/// Memory to read into and a place in the files, for each drive. They last from one setting to the
/// next, so that each reads on where the last has stopped.
class IoTargets {
 public:
  IoTargets(const IoInputs& inputs, int device);

 private:
  friend class IoLoad;

  struct Target {
    const std::vector<IoInputs::File>* files;
    std::int64_t slot_bytes;
    std::vector<Tensor> slots{};
    std::size_t file = 0;
    std::int64_t offset = 0;
  };

  std::vector<Target> targets_;
};

/// Keeps the queues of a reader full for as long as it lives, going round and round the files.
class IoLoad {
 public:
  /// Throws Error, also if a first read from each drive differs from a plain one.
  IoLoad(IoTargets& targets, const ReaderOptions& options);
  IoLoad(const IoLoad&) = delete;
  IoLoad& operator=(const IoLoad&) = delete;
  ~IoLoad() { stop(); }

  /// Throws what a read has thrown.
  std::vector<DriveStatus> status();

 private:
  ReadJob next_job(IoTargets::Target& target, const Tensor& slot);
  void check(IoTargets::Target& target);
  void keep_reading(IoTargets::Target& target, const Tensor& slot);
  void retire_slot(const std::exception_ptr& error);
  void stop();

  std::stop_source stop_;
  std::mutex mutex_;
  std::condition_variable retired_;
  int busy_slots_ = 0;
  std::exception_ptr error_;
  ReadService service_;
};

}  // namespace reelfeed::bench
