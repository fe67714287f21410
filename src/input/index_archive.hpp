// The encoding that the index cache and a set index share.
#pragma once
#include <bit>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace reelfeed {

/// Reads or writes the format: numbers as zigzag varints, and a count before a string or a list.
/// Unlike cereal's archives, the reader refuses a count that exceeds the remaining bytes.
template <bool kReads>
class IndexArchive {
 public:
  struct Malformed {};

  template <typename... Values>
  void operator()(Values&... values) {
    (field(values), ...);
  }

  std::string written;
  std::string_view unread;

 private:
  void number(std::int64_t& value) {
    std::uint64_t bits = kReads ? 0 : std::uint64_t(value) << 1 ^ std::uint64_t(value >> 63);
    if constexpr (kReads) {
      for (int shift = 0, more = 1; more != 0; shift += 7, unread.remove_prefix(1)) {
        if (unread.empty() || shift > 63) throw Malformed();
        bits |= std::uint64_t(unread[0] & 127) << shift;
        more = unread[0] & 128;
      }
      value = static_cast<std::int64_t>(bits >> 1 ^ -(bits & 1));
    } else {
      for (; bits > 127; bits >>= 7) written += static_cast<char>(bits | 128);
      written += static_cast<char>(bits);
    }
  }

  template <typename T>
  void field(T& value) {
    if constexpr (std::is_same_v<T, float>) {
      auto bits = std::bit_cast<std::int32_t>(value);
      field(bits);
      if constexpr (kReads) value = std::bit_cast<float>(bits);
    } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      // Bytes are unsigned, whatever `char` is here.
      using Stored = std::conditional_t<std::is_same_v<T, char>, unsigned char, T>;
      auto wide = static_cast<std::int64_t>(static_cast<Stored>(value));
      number(wide);
      if constexpr (kReads) value = static_cast<T>(wide);
    } else if constexpr (requires { value.resize(0); }) {
      std::int64_t count = std::ssize(value);
      number(count);
      if (kReads && (count < 0 || count > std::ssize(unread))) throw Malformed();
      if constexpr (kReads) value.resize(count);
      for (auto& item : value) field(item);
    } else if constexpr (requires { value.fill(0); }) {
      for (auto& item : value) field(item);
    } else if constexpr (requires { value.use_count(); }) {
      using Held = std::remove_const_t<typename T::element_type>;
      bool present = value != nullptr;
      field(present);
      if (!present) return;
      Held held = kReads ? Held() : *value;
      field(held);
      if constexpr (kReads) value = std::make_shared<Held>(std::move(held));
    } else {
      serialize(*this, value);
    }
  }
};

}  // namespace reelfeed
