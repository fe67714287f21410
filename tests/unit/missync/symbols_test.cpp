#include <fmt/core.h>

#include <fstream>

#include "missync/names.hpp"
#include "missync/symbols.hpp"
#include "reelfeed/error.hpp"
#include "support.hpp"

namespace reelfeed::missync {
namespace {

TEST(MissyncNames, AreShortened) {
  const std::vector<std::pair<std::string, std::string>> names{
      {"main", "main"},
      {"work.cold", "work"},
      {"memcpy@@GLIBC_2.14", "memcpy"},
      {"_ZN12_GLOBAL__N_16uploadEv", "upload"},
      {"_ZNK4Lane4workEPKii.isra.0", "Lane::work"},
      {"_ZZ4mainENKUliE_clEi", "main::{lambda#1}::operator()"},
      {"_ZNSt6vectorIiSaIiEEixEm", "std::vector::operator[]"},
      {"_ZN1altERKS_", "a::operator<"},
      {"_Z1fB5cxx11v", "f"},
      {"_Znwm", "operator new"},
      {"_ZN6thrust23THRUST_300001_SM_900_NS6reduceIPKiEEjT_", "thrust::reduce"},
      {"reduce<thrust::plus<int>, int (*)(int)>", "reduce"},
      {"_Znonsense", "_Znonsense"},
  };
  for (const auto& [symbol, name] : names) EXPECT_EQ(short_name(symbol), name);
}

constexpr const char* kInlinedSource = R"(void outside(int);
namespace library {
[[gnu::always_inline]] inline void inner(int i) { outside(i); }
template <typename T> [[gnu::always_inline]] inline void outer(T count) {
  for (T i = 0; i < count; ++i) inner(i);
}
}
void (*user(int count))(int) {
  library::outer(count);
  return [](int n) {
    library::outer(n + 1L);
    outside(0);
  };
}
)";

class MissyncSymbols : public testing::TestWithParam<const char*> {};

TEST_P(MissyncSymbols, AgreeWithAddr2lineAtEachCall) {
  std::optional<Symbols> symbols;
  try {
    symbols.emplace();
  } catch (const Error& error) {
    GTEST_SKIP() << error.what();
  }
  const test::TemporaryFolder folder;
  std::ofstream(folder / "a.cpp") << kInlinedSource;
  const std::string script = fmt::format(
      "cd '{}' && c++ -shared -fPIC {} a.cpp -o a.so && "
      "objdump -d a.so | awk '/^ .*outsidei@plt>/ {{ print $1 }}' | tr -d : | addr2line -ai -e "
      "a.so | "
      "cut -d ' ' -f 1 > lines",
      (folder / "").string(), GetParam());
  ASSERT_EQ(std::system(script.c_str()), 0);

  std::ifstream reference(folder / "lines");
  std::string expected, actual, functions;
  for (std::string line; std::getline(reference, line);) {
    expected += line + "\n";
    if (!line.starts_with("0x")) continue;
    actual += line + "\n";
    for (const StackFrame& frame : symbols->frames_at(folder / "a.so", std::stoull(line, {}, 16))) {
      actual += fmt::format("{}:{}\n", frame.file, frame.line);
      functions += frame.function + " ";
    }
  }
  EXPECT_EQ(actual, expected);
  EXPECT_THAT(functions, testing::HasSubstr("library::inner library::outer user "));
}

INSTANTIATE_TEST_SUITE_P(, MissyncSymbols,
                         testing::Values("-O0 -g", "-O2 -g", "-O2 -gdwarf-4 -gz"));

}  // namespace
}  // namespace reelfeed::missync
