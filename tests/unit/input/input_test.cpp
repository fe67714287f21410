#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/random.hpp"
#include "input/fields.hpp"
#include "input/sources.hpp"
#include "io/list_file.hpp"
#include "io/staged_file.hpp"
#include "support.hpp"

namespace reelfeed {
namespace {

void make_inputs(const std::filesystem::path& folder, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    make_folder((folder / name).parent_path());
    write_text_file(folder / name, "text");
  }
}

std::vector<std::string> relative_paths(const std::vector<std::string>& inputs) {
  std::vector<std::string> paths;
  for (const Source& source : find_sources(inputs)) paths.push_back(source.relative_path);
  return paths;
}

TEST(Sources, KeepTheirTreeInUniqueRelativePaths) {
  using testing::ElementsAre;
  const test::TemporaryFolder folder;
  make_inputs(folder / "", {"in/0/a.mp4", "in/a.mkv", "in/a.mp4", "in/x.y/b.c.mp4", "out/z/a.mp4",
                            "f/1.jpg", "f/2.jpg", "f/v.1/1.jpg", "f/w/1.jpg", "f/w/2.jpg"});
  EXPECT_THAT(relative_paths({folder / "in/"}), ElementsAre("0/a", "a", "a_2", "x.y/b.c"));
  EXPECT_EQ(find_sources({folder / "in"})[0].label, "a_3");
  EXPECT_THAT(relative_paths({folder / "f"}), ElementsAre("f", "v.1/1", "w"));
  EXPECT_THAT(relative_paths({folder / "in/0/a.mp4", folder / "in/0/../a.mp4"}),
              ElementsAre("a", "a_2"));
  write_text_file(folder / "in/list.txt",
                  "0/a.mp4\n../out/z/a.mp4\n" + (folder / "f/w").string() + "\n");
  EXPECT_THAT(relative_paths({folder / "in/list.txt"}), ElementsAre("0/a", "out/z/a", "f/w"));
}

TEST(Sources, MentionWhatIsLeftOut) {
  const test::TemporaryFolder folder;
  make_inputs(folder / "", {"in/a.mp4", "in/a.json", "in/b.json", "in/a.xyz", "in/x/1.jpg",
                            "in/.hidden", "in/out/b.mp4"});
  std::vector<std::string> notes;
  const auto is_output = [](const auto&, const auto& subfolder) {
    return subfolder.filename() == "out";
  };
  EXPECT_EQ(find_sources({folder / "in"}, nullptr, &notes, is_output).size(), 1);
  EXPECT_THAT(notes, testing::ElementsAre(testing::MatchesRegex(
                         "left out 4 files .*x/1.jpg, .*a.json and 1 more like it, .*a.xyz")));
}

TEST(Fields, ComeBackAsTheyWereQuoted) {
  constexpr std::string_view kLetters = "a,;|\t '\"#\n";
  Random random{1};
  for (int round = 0; round < 2000; ++round) {
    const char separator = kSeparators[random.below(4)];
    TextFields fields(1 + random.below(4));
    std::string text;
    for (std::string& field : fields) {
      text += text.empty() ? std::string("\"") : std::string{separator, '"'};
      for (auto count = random.below(6); count > 0; --count) {
        field += kLetters[random.below(std::ssize(kLetters))];
        text.append(field.back() == '"' ? 2 : 1, field.back());
      }
      text += '"';
    }
    text += "\nnext";
    const auto lines = split_lines(text);
    std::span<const std::string_view> rest(lines);
    ASSERT_EQ(take_row(rest, separator), fields) << text;
    ASSERT_THAT(rest, testing::ElementsAre("next"));
  }
}

}  // namespace
}  // namespace reelfeed
