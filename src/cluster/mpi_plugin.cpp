#include <mpi.h>

#include <list>
#include <set>

#include "cluster/transport.hpp"

namespace reelfeed {
namespace {

/// A blocking receive spins, and a blocking send hangs on a stalled rank, so both are non-blocking.
// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): requests complete through MPI_Test.
class MpiTransport final : public Transport {
 public:
  MpiTransport() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  void send(int rank, std::vector<std::uint8_t> bytes) override {
    auto& [envelope, request] = sending_.emplace_back(Transfer{{rank, std::move(bytes)}});
    MPI_Isend(envelope.bytes.data(), static_cast<int>(envelope.bytes.size()), MPI_BYTE, rank, 0,
              MPI_COMM_WORLD, &request);
  }

  std::optional<Envelope> poll() override {
    sending_.remove_if(is_complete);
    // MPI makes progress only in a probe that finds nothing, so a second probe may succeed.
    if (!start_receiving()) start_receiving();
    std::set<int> held_up;
    for (auto transfer = receiving_.begin(); transfer != receiving_.end(); ++transfer) {
      if (held_up.contains(transfer->envelope.rank) || !is_complete(*transfer)) {
        held_up.insert(transfer->envelope.rank);
        continue;
      }
      Envelope envelope = std::move(transfer->envelope);
      receiving_.erase(transfer);
      return envelope;
    }
    return std::nullopt;
  }

  bool busy() const override { return !sending_.empty() || !receiving_.empty(); }
  void finalize() override { MPI_Finalize(); }
  void abort(int status) override { MPI_Abort(MPI_COMM_WORLD, status); }

 private:
  struct Transfer {
    Envelope envelope;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  static bool is_complete(Transfer& transfer) {
    int complete = 0;
    MPI_Test(&transfer.request, &complete, MPI_STATUS_IGNORE);
    return complete != 0;
  }

  bool start_receiving() {
    int found = 0;
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Status status{};
    MPI_Improbe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, &message, &status);
    if (!found) return false;
    int count = 0;
    MPI_Get_count(&status, MPI_BYTE, &count);
    auto& [envelope, request] =
        receiving_.emplace_back(Transfer{{status.MPI_SOURCE, std::vector<std::uint8_t>(count)}});
    MPI_Imrecv(envelope.bytes.data(), count, MPI_BYTE, &message, &request);
    return true;
  }

  int rank_ = 0;
  int size_ = 1;
  std::list<Transfer> sending_;
  std::list<Transfer> receiving_;
};
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

}  // namespace
}  // namespace reelfeed

extern "C" reelfeed::Transport* reelfeed_open_transport_1() { return new reelfeed::MpiTransport; }
