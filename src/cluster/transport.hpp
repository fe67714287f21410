// What reelfeed needs of MPI. Implementations of MPI differ in ABI, so each gets a plug-in that
// implements this, and nothing else links against MPI.
#pragma once
#include <cstdint>
#include <optional>
#include <vector>

namespace reelfeed {

struct Envelope {
  int rank;  ///< The sender.
  std::vector<std::uint8_t> bytes;
};

/// No call waits for another rank, except finalize(). One thread only.
class Transport {
 public:
  Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  virtual ~Transport() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  virtual void send(int rank, std::vector<std::uint8_t> bytes) = 0;
  /// Advances the transfers, and returns a message that has arrived. Those of one sender keep their
  /// order.
  virtual std::optional<Envelope> poll() = 0;
  /// Whether a transfer is unfinished, and so needs more calls of poll().
  virtual bool busy() const = 0;
  virtual void finalize() = 0;
  virtual void abort(int status) = 0;
};

/// The plug-in's one symbol starts MPI. Its number changes whenever Transport does.
using OpenTransport = Transport*();
inline constexpr const char* kOpenTransportSymbol = "reelfeed_open_transport_1";

}  // namespace reelfeed
