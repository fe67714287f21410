#include <sys/stat.h>

#include <set>

#include <fstream>

#include "io/byte_source.hpp"
#include "io/list_file.hpp"
#include "io/name_pattern.hpp"
#include "io/staged_file.hpp"
#include "reelfeed/error.hpp"
#include "support.hpp"

namespace reelfeed {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::array<std::uint8_t, 3> kNew{'n', 'e', 'w'};

TEST(Hostfile, IsCleanedOrRefusedByLine) {
  const auto clean = [](const char* text) { return clean_hostfile("h", parse_list("h", text)); };
  EXPECT_EQ(clean("\xEF\xBB\xBFHostname\tSlots\r\n\r\n\"a\"\tslots=2 # fast\r\n'b:4'\r\n"),
            "a slots=2\nb:4\n");
  EXPECT_EQ(clean("node slots=2\nnode\n"), "node slots=2\nnode\n");
  for (const char* text : {"a\nb,4\n", "a\nb;c\n", "host,slots\nb 4\n"}) {
    EXPECT_THAT([&] { clean(text); },
                testing::ThrowsMessage<InputError>(testing::HasSubstr("h, line 2: expected HOST")));
  }
}

TEST(NamePattern, NamesAndRecognisesNumbers) {
  const NamePattern pattern = NamePattern::parse("100%%_%03d.jpg").value();
  EXPECT_EQ(pattern.name(7), "100%_007.jpg");
  EXPECT_EQ(pattern.number("100%_12345.jpg"), 12345);
  for (const char* other : {"100%_7.jpg", "100%_0007.jpg", "100%_-07.jpg", "100%_007.png", "x"}) {
    EXPECT_FALSE(pattern.number(other)) << other;
  }
  for (const char* plain : {"a.jpg", "%d_%d.jpg", "%s.jpg", "%%d.jpg", "%999d.jpg"}) {
    EXPECT_FALSE(NamePattern::parse(plain)) << plain;
  }
}

TEST(StagedFile, ReplacesOnlyWhenAskedAndLeavesNothingBehind) {
  const test::TemporaryFolder folder;
  make_folder(folder / "staging");
  write_text_file(folder / "a", "old");
  {
    StagedFile file(folder / "staging", folder / "a");
    file.append(kNew);
    EXPECT_THAT([&] { file.commit(false); },
                ThrowsMessage<OutputError>(HasSubstr("exists already")));
  }
  EXPECT_EQ(test::read_text(folder / "a"), "old");
  EXPECT_TRUE(std::filesystem::is_empty(folder / "staging"));
  StagedFile file(folder / "staging", folder / "a");
  file.append(kNew);
  file.commit(true);
  EXPECT_EQ(test::read_text(folder / "a"), "new");
}

TEST(ByteSource, RefusesAFifoWithoutWaitingAndNoticesAShrunkenFile) {
  const test::TemporaryFolder folder;
  ASSERT_EQ(mkfifo((folder / "fifo").c_str(), 0600), 0);
  EXPECT_THAT([&] { open_source(folder / "fifo"); }, ThrowsMessage<InputError>(HasSubstr("pipe")));
  write_text_file(folder / "a", "0123456789");
  const auto file = open_source(folder / "a", {}, OnChange::ignore);
  std::filesystem::resize_file(folder / "a", 4);
  std::vector<std::uint8_t> content;
  EXPECT_THAT([&] { file->read_all(content); }, ThrowsMessage<InputError>(HasSubstr("cut short")));
}

TEST(ByteSource, GivesTheSameBytesFromAFileAMemberAndMemory) {
  const test::TemporaryFolder folder;
  const std::string text = "23456";
  write_text_file(folder / "a", text);
  write_text_file(folder / "b", "0123456789");
  const auto memory = std::make_shared<const std::vector<std::uint8_t>>(text.begin(), text.end());
  std::set<std::string> identities;
  for (const Extent& extent : {Extent{}, Extent{folder / "b", 2, 5}, Extent{.memory = memory}}) {
    const auto source = open_source(folder / "a", extent);
    std::vector<std::uint8_t> out(4, '-');
    EXPECT_EQ(source->size(), 5);
    EXPECT_EQ(source->read_some(9, out), 0);
    EXPECT_EQ(source->read_some(3, out), 2);
    EXPECT_EQ(std::string(out.begin(), out.end()), "56--");
    EXPECT_THROW(source->read(3, out), InputError);
    identities.insert(source->identity());
  }
  EXPECT_EQ(identities.size(), 3);
}

TEST(ByteSource, RefusesAChangedFileUnlessToldToIgnoreThat) {
  const test::TemporaryFolder folder;
  write_text_file(folder / "a", "old");
  const Extent first = open_source(folder / "a")->extent();
  EXPECT_TRUE(current_version(folder / "a").matches(first.version));
  write_text_file(folder / "a", "newer");
  EXPECT_FALSE(current_version(folder / "a").matches(first.version));
  EXPECT_THAT([&] { open_source(folder / "a", first); },
              ThrowsMessage<InputError>(HasSubstr("has changed")));
  EXPECT_EQ(open_source(folder / "a", first, OnChange::ignore)->size(), 5);
}

TEST(ListFile, ReadsWhatEditorsSave) {
  using namespace std::string_literals;
  const test::TemporaryFolder folder;
  for (const std::string& text : {"a\n#\nb"s, "\xEF\xBB\xBF a \r\n\r\nb\r\n"s, "a\r\rb\r"s,
                                  "\xFF\xFE"
                                  "a\0\n\0\n\0b\0"s}) {
    write_text_file(folder / "list", text);
    EXPECT_THAT(read_list_file(folder / "list"),
                testing::ElementsAre(testing::FieldsAre(1, "a"), testing::FieldsAre(3, "b")));
  }
}

}  // namespace
}  // namespace reelfeed
