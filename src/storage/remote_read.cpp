#include "storage/remote_read.hpp"

#include <algorithm>
#include <deque>
#include <future>
#include <map>
#include <mutex>

#include "core/budget.hpp"
#include "core/per_process.hpp"
#include "io/remote.hpp"
#include "reelfeed/wait_scope.hpp"
#include "storage/remote_packets.hpp"
#include "storage/staging_ring.hpp"

namespace reelfeed {
namespace {

constexpr std::int64_t kRemotePieceBytes = 8 << 20;
constexpr std::int64_t kRemotePiecesAhead = 16;

struct RemoteReadState {
  StagingRing& ring_of(int gpu) {
    const std::lock_guard lock(mutex);
    const auto found = rings.find(gpu);
    return (found != rings.end() ? found : rings.try_emplace(gpu, open_gpu_port(gpu)).first)
        ->second;
  }

  /// For the bytes of long ranges that have come but are not yet in their tensors.
  Budget memory{1 << 30};
  std::mutex mutex;
  std::map<int, StagingRing> rings;
};

void read_piece(const ByteSource& file, Region piece, std::uint8_t* out, int device) {
  const auto size = static_cast<std::size_t>(piece.size);
  if (device == Tensor::kHost) return file.read(piece.offset, {out, size});
  StagingRing& ring = per_process<RemoteReadState>().ring_of(device);
  const StagingRing::SlotLease staged(ring, piece.size);
  file.read(piece.offset, {staged.data(), size});
  const auto copied = std::make_shared<std::promise<void>>();
  std::future<void> result = copied->get_future();
  ring.port()->copy({staged.data(), size}, out, [copied](const std::exception_ptr& error) {
    error ? copied->set_exception(error) : copied->set_value();
  });
  result.get();
}

/// A long range comes in pieces, on many connections at once.
void read_region(const ByteSource& file, Region region, const Tensor& tensor,
                 const CancelToken& cancel) {
  const auto reservation = per_process<RemoteReadState>().memory.reserve(
      std::min(region.size, kRemotePiecesAhead * kRemotePieceBytes), cancel);
  const auto piece_at = [&](std::int64_t offset) {
    return Region{offset, std::min(kRemotePieceBytes, region.end() - offset)};
  };
  std::deque<std::shared_ptr<Fetch>> asked;
  for (std::int64_t at = region.offset, next = at; at < region.end(); at += kRemotePieceBytes) {
    for (; next < region.end() && std::ssize(asked) < kRemotePiecesAhead;
         next += kRemotePieceBytes) {
      const Region piece = piece_at(next);
      asked.push_back(file.will_read({&piece, 1}));
    }
    asked.front()->wait();
    read_piece(file, piece_at(at), tensor.data() + (at - region.offset), tensor.device);
    asked.pop_front();
  }
}

/// The short ranges whose size is given are asked for together, and the first answer then tells the
/// object's size.
std::vector<Region> first_regions(const std::vector<RemoteRead>& reads) {
  std::vector<Region> regions;
  std::int64_t room = kRemotePieceBytes;
  for (const RemoteRead& read : reads) {
    const std::int64_t size = read.size.value_or(0);
    if (size == 0 || size > room || read.offset > INT64_MAX / 2) continue;
    regions.push_back({read.offset, size});
    room -= size;
  }
  return merge_regions(std::move(regions), kNeighbourGapBytes);
}

void perform_reads(const std::string& url, const std::vector<RemoteRead>& reads,
                   const std::stop_token& stop) {
  CancelToken cancel;
  const std::stop_callback on_stop(stop, [&] { cancel.stop(); });
  const WaitScope scope([&] { cancel.check(); });
  std::shared_ptr<Fetch> first;
  std::unique_ptr<const ByteSource> file;
  std::exception_ptr unopened;
  try {
    cancel.check();
    first = fetch_ahead(url, {}, first_regions(reads));
    file = open_remote(url, {});
  } catch (...) {
    unopened = std::current_exception();
  }
  for (const RemoteRead& read : reads) {
    Tensor tensor;
    std::exception_ptr error = unopened;
    try {
      if (file) {
        cancel.check();
        auto [size, out] = read.place(file->size());
        read_region(*file, {read.offset, size}, out, cancel);
        tensor = std::move(out);
      }
    } catch (...) {
      error = std::current_exception();
    }
    // A caller who reads again at once must get the object as it is then.
    if (&read == &reads.back()) first.reset();
    read.done(std::move(tensor), error);
  }
}

}  // namespace

void read_remote(const std::string& url, std::vector<RemoteRead> reads,
                 const std::stop_token& stop) {
  post_network_step([url, reads = std::move(reads), stop] { perform_reads(url, reads, stop); });
}

}  // namespace reelfeed
