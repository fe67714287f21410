// The reader's threads never take the GIL. They post completions here, for a Python thread to
// collect.
#include "reelfeed/read.hpp"

#include <nanobind/ndarray.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <mutex>
#include <system_error>

#include "binding.hpp"

namespace reelfeed::python {
namespace {

class ReadMailbox {
 public:
  /// The number of a call, and the index of a range whose future is ready.
  using Completion = std::pair<std::int64_t, std::size_t>;

  ReadMailbox() {
    if (bell_ < 0) throw Error("cannot wait for reads: " + std::generic_category().message(errno));
  }
  ReadMailbox(const ReadMailbox&) = delete;
  ReadMailbox& operator=(const ReadMailbox&) = delete;
  ~ReadMailbox() { close(bell_); }

  /// A descriptor that is readable while there are completions.
  int bell() const { return bell_; }
  void post(Completion completion) {
    const std::lock_guard lock(mutex_);
    if (completions_.empty()) eventfd_write(bell_, 1);
    completions_.push_back(completion);
  }
  std::vector<Completion> take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(completions_, {});
  }

 private:
  int bell_ = eventfd(0, EFD_CLOEXEC);
  std::mutex mutex_;
  std::vector<Completion> completions_;
};

/// One call of `read`. Python keeps it until all its futures are taken.
class PendingReads {
 public:
  PendingReads(std::shared_ptr<ReadMailbox> mailbox, std::int64_t number)
      : sender_(new Sender{std::move(mailbox), number}) {}
  PendingReads(const PendingReads&) = delete;
  PendingReads& operator=(const PendingReads&) = delete;

  void add(nb::handle path, std::int64_t offset, std::optional<std::int64_t> size) {
    ranges_.push_back({to_file_text(path), offset, size});
  }

  void add_out(nb::handle given) {
    auto& array = arrays_.emplace_back();
    const bool taken = nb::try_cast(given, array, false);
    const int place = taken ? array.device_type() : nb::device::none::value;
    const bool host = place == nb::device::cpu::value || place == nb::device::cuda_host::value;
    if (!host && place != nb::device::cuda::value) {
      throw UsageError("out must be a writable, contiguous array on the CPU or a CUDA GPU");
    }
    options_.out.push_back({{std::shared_ptr<void>(), array.data()},
                            {static_cast<std::int64_t>(array.nbytes())},
                            DType::uint8,
                            host ? Tensor::kHost : array.device_id()});
  }

  /// Without a reader, uses the shared one.
  void start(Reader* reader, const std::string& device) {
    options_.device = device;
    options_.stop = stop_.get_token();
    options_.on_ready = [sender = sender_](std::size_t index) { sender->send(index); };
    futures_ = (reader ? *reader : Reader::shared()).read(ranges_, options_);
    sender_->open();
  }

  Tensor take(std::size_t index) { return futures_.at(index).get(); }
  void stop() { stop_.request_stop(); }

 private:
  /// Holds completions back until there are futures to take.
  struct Sender {
    void send(std::size_t index) {
      const std::lock_guard lock(mutex);
      early ? early->push_back(index) : mailbox->post({number, index});
    }
    void open() {
      const std::lock_guard lock(mutex);
      if (!early) return;
      for (const std::size_t index : *early) mailbox->post({number, index});
      early.reset();
    }

    std::shared_ptr<ReadMailbox> mailbox;
    std::int64_t number;
    std::mutex mutex{};
    std::optional<std::vector<std::size_t>> early{std::in_place};
  };

  std::shared_ptr<Sender> sender_;
  std::vector<ByteRange> ranges_;
  std::vector<nb::ndarray<nb::c_contig>> arrays_;
  ReadOptions options_;
  std::stop_source stop_;
  std::vector<std::future<Tensor>> futures_;
};

/// Owned by C++, as a sender may be the last to let go of it, and must not need the GIL for that.
struct MailboxHandle {
  std::shared_ptr<ReadMailbox> mailbox = std::make_shared<ReadMailbox>();
};

nb::list describe_drives(Reader* reader) {
  std::vector<DriveReport> reports;
  {
    const Unlocked release;
    reports = (reader ? *reader : Reader::shared()).report();
  }
  nb::list list;
  for (const DriveReport& r : reports) {
    list.append(nb::make_tuple(from_file_text(r.drive), r.backend, from_file_text(r.note),
                               r.threads, r.depth, r.request_bytes, r.bytes, r.direct_bytes,
                               r.bytes_per_second, r.latency_seconds));
  }
  return list;
}

}  // namespace

void bind_read(nb::module_& module) {
  nb::class_<Reader>(module, "Reader")
      .def("__init__", [](Reader* self, const std::string& backend, const std::string& cache,
                          int threads, int depth, std::int64_t request_bytes) {
        new (self) Reader(ReaderOptions{backend, cache, threads, depth, request_bytes});
      });
  module.def("describe_drives", describe_drives, nb::arg().none());
  nb::class_<MailboxHandle>(module, "Mailbox")
      .def(nb::init<>())
      .def("bell", [](const MailboxHandle& self) { return self.mailbox->bell(); })
      .def("take", [](const MailboxHandle& self) { return self.mailbox->take(); });
  nb::class_<PendingReads>(module, "PendingReads")
      .def("__init__", [](PendingReads* self, const MailboxHandle& handle,
                          std::int64_t number) { new (self) PendingReads(handle.mailbox, number); })
      .def("add", &PendingReads::add, nb::arg(), nb::arg(), nb::arg().none())
      .def("add_out", &PendingReads::add_out)
      .def("start", &PendingReads::start, nb::arg().none(), nb::arg(), WithoutGil())
      .def("take", &PendingReads::take)
      .def("stop", &PendingReads::stop);
}

}  // namespace reelfeed::python
