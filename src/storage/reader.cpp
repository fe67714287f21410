#include <fmt/core.h>

#include <set>
#include <tuple>

#include "io/remote.hpp"
#include "io/url.hpp"
#include "storage/read_service.hpp"
#include "storage/remote_read.hpp"
#include "tensor/block.hpp"

namespace reelfeed {
namespace {

/// Checks a range against the size of its file, and gives its length and its tensor.
struct Destination {
  std::pair<std::int64_t, Tensor> operator()(std::int64_t file_size) const {
    const std::int64_t left = file_size - range.offset;
    const std::int64_t size = range.size.value_or(std::max<std::int64_t>(left, 0));
    if (size > left) {
      throw InputError(range.path, fmt::format("{} bytes at offset {} reach past its end, at {}",
                                               size, range.offset, file_size));
    }
    Tensor tensor = out ? *out : Tensor::empty({size}, DType::uint8, device);
    if (std::cmp_less(tensor.bytes(), size) || (size > 0 && !tensor.memory)) {
      throw UsageError(fmt::format("{}: {} bytes at offset {} do not fit the {} of out",
                                   range.path.string(), size, range.offset,
                                   tensor.memory ? tensor.bytes() : 0));
    }
    return {size, std::move(tensor)};
  }

  ByteRange range;
  std::optional<Tensor> out;
  int device = kHost;
};

/// One call of Reader::read.
class ReadCall {
 public:
  ReadCall(ReadService& service, const std::vector<ByteRange>& ranges, const ReadOptions& options)
      : service_(service), ranges_(ranges), options_(options) {
    if (!options.out.empty() && options.out.size() != ranges.size()) {
      throw UsageError(
          fmt::format("out has {} tensors, for {} ranges", options.out.size(), ranges.size()));
    }
    device_ = parse_read_device(options.device);
    std::set<int> devices;
    for (const Tensor& tensor : options.out) devices.insert(tensor.device);
    if (devices.empty() && device_ != kHost) require_gpu(device_);
    for (const int device : devices) {
      if (device != kHost) wait_for_gpu(device);
    }
    results_->on_ready = options.on_ready;
    results_->promises.resize(ranges.size());
  }

  std::vector<std::future<Tensor>> start() {
    std::vector<std::future<Tensor>> futures;
    futures.reserve(ranges_.size());
    for (auto& promise : results_->promises) futures.push_back(promise.get_future());
    for (std::size_t i = 0; i < ranges_.size(); ++i) {
      // Only adjacent ranges share an open file, which bounds the number of open files.
      if (file_ && (ranges_[i].path != file_->name() || jobs_.size() == kMostJobsOnAFile)) flush();
      try {
        add(i);
      } catch (const std::exception&) {
        results_->settle(i, {}, std::current_exception());
      }
    }
    flush();
    flush_remote();
    return futures;
  }

 private:
  /// Jobs are submitted in groups of this size, so the drive starts while the next are prepared.
  static constexpr std::size_t kMostJobsOnAFile = 64;

  struct Results {
    void settle(std::size_t index, Tensor tensor, const std::exception_ptr& error) {
      // Moved out, so that its tensor is not kept alive until the call's last range is done.
      auto promise = std::move(promises[index]);
      error ? promise.set_exception(error) : promise.set_value(std::move(tensor));
      if (on_ready) on_ready(index);
    }

    std::vector<std::promise<Tensor>> promises;
    std::function<void(std::size_t)> on_ready;
  };

  void add(std::size_t index) {
    const ByteRange& range = ranges_[index];
    if (options_.stop.stop_requested()) throw Cancelled();
    const bool remote = is_url(range.path.native());
    const std::string name = remote ? admit_url(range.path) : range.path.native();
    if (range.offset < 0 || range.size.value_or(0) < 0) {
      throw UsageError(fmt::format("{}: a range's offset and size cannot be negative", name));
    }
    const Destination destination{
        {name, range.offset, range.size},
        options_.out.empty() ? std::nullopt : std::optional(options_.out[index]),
        device_};
    if (remote) {
      if (name != url_ || remote_reads_.size() == kMostJobsOnAFile) flush_remote();
      url_ = name;
      remote_reads_.push_back(
          {range.offset, range.size, destination,
           [results = results_, index](Tensor tensor, const std::exception_ptr& error) {
             results->settle(index, std::move(tensor), error);
           }});
      return;
    }
    if (!file_) file_ = std::make_shared<SourceFile>(range.path);
    std::int64_t size = 0;
    Tensor tensor;
    std::tie(size, tensor) = destination(file_->size());
    if (size == 0) return results_->settle(index, std::move(tensor), nullptr);
    jobs_.push_back({file_, range.offset, size, tensor.data(), tensor.device,
                     [results = results_, index, tensor](const std::exception_ptr& error) mutable {
                       results->settle(index, std::move(tensor), error);
                     },
                     options_.stop});
  }

  void flush() {
    file_.reset();
    service_.submit(std::exchange(jobs_, {}));
  }

  void flush_remote() {
    if (!remote_reads_.empty()) read_remote(url_, std::exchange(remote_reads_, {}), options_.stop);
  }

  ReadService& service_;
  const std::vector<ByteRange>& ranges_;
  const ReadOptions& options_;
  int device_ = kHost;
  std::shared_ptr<Results> results_ = std::make_shared<Results>();
  std::shared_ptr<SourceFile> file_;
  std::vector<ReadJob> jobs_;
  std::string url_;
  std::vector<RemoteRead> remote_reads_;
};

}  // namespace

struct Reader::Impl {
  static ReadService& service_of(Impl* impl) {
    if (!impl) return ReadService::shared();
    return impl->service.get([&] { return ReadService(impl->options); });
  }

  ReaderOptions options;
  RemadeAfterFork<ReadService> service{};
};

Reader::Reader(const ReaderOptions& options) : impl_(new Impl{options}) {
  Impl::service_of(impl_.get());
}

Reader::Reader(std::nullptr_t) {}

Reader::~Reader() = default;

Reader& Reader::shared() {
  static Reader reader(nullptr);
  return reader;
}

// Constructed when the library is loaded, so that no fork can happen while that static's guard is
// locked. It starts no threads.
[[maybe_unused]] static const Reader& kSharedReader = Reader::shared();

std::vector<std::future<Tensor>> Reader::read(const std::vector<ByteRange>& ranges,
                                              const ReadOptions& options) {
  return ReadCall(Impl::service_of(impl_.get()), ranges, options).start();
}

std::vector<DriveReport> Reader::report() {
  std::vector<DriveReport> reports;
  for (const DriveStatus& drive : Impl::service_of(impl_.get()).status()) {
    const auto& [bytes, seconds, latencies] = drive.totals;
    reports.push_back({drive.name, drive.backend, drive.note, drive.threads, drive.setting.depth,
                       drive.setting.request_bytes, bytes, drive.direct_bytes,
                       seconds > 0 ? static_cast<double>(bytes) / seconds : 0,
                       latencies.percentile(0.5)});
  }
  if (impl_) return reports;
  for (const ServerReport& server : server_reports()) reports.push_back(server.queue);
  return reports;
}

}  // namespace reelfeed
