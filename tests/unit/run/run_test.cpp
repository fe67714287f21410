#include "reelfeed/run.hpp"

#include <filesystem>

#include "support.hpp"

namespace reelfeed {
namespace {

TEST(Run, WritesWhereItStartedThoughTheWorkingFolderChanges) {
  namespace fs = std::filesystem;
  const std::string video = fs::absolute(
      test::fixture("chdir.mp4", "-f lavfi -i testsrc2=s=64x48:r=30:d=0.2 -c:v mpeg4"));
  const test::TemporaryFolder folder;
  fs::create_directory(folder / "first");
  fs::create_directory(folder / "second");
  const fs::path before = fs::current_path();
  fs::current_path(folder / "first");
  const RunObserver observer{.on_progress = [&](const Progress&) {
    fs::current_path(folder / "second");
    return true;
  }};
  EXPECT_NO_THROW(
      run({.inputs = {video}, .output = "out", .device = "cpu", .report = "r.json"}, observer));
  fs::current_path(before);
  EXPECT_TRUE(fs::exists(folder / "first/out/frame_0005.jpg"));
  EXPECT_TRUE(fs::exists(folder / "first/r.json"));
  EXPECT_TRUE(fs::is_empty(folder / "second"));
}

}  // namespace
}  // namespace reelfeed
