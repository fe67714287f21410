// Samples as the rows of a table. docs/tables.md has the rules.
#pragma once
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace reelfeed {

/// Many strings, at a cost of four bytes each beyond their text.
class TextColumn {
 public:
  /// Throws InputError if a few thousand strings in a row take more than 4 GiB.
  void push_back(std::string_view text);
  std::size_t size() const { return size_; }
  std::string_view operator[](std::size_t row) const {
    const auto& [text, ends] = blocks_[row / kBlockRows];
    const std::size_t place = row % kBlockRows;
    const std::size_t start = place == 0 ? 0 : ends[place - 1];
    return {text.data() + start, ends[place] - start};
  }

 private:
  static constexpr std::size_t kBlockRows = 2048;
  struct Block {
    std::string text;
    std::vector<std::uint32_t> ends;
  };

  std::vector<Block> blocks_;
  std::size_t size_ = 0;
};

/// A Loader's samples, one in each row. Every column but the paths may be empty; otherwise it has
/// a value for each row.
struct Table {
  struct Camera {
    std::string name{};  ///< Empty if a sample is just one video.
    TextColumn paths{};
    /// Seconds. A sample's time t is the time t + offset in this camera's video.
    std::vector<double> offsets{};
    /// A start that all paths have from the caller and not from a file, as a template's.
    std::string prefix{};
  };
  /// Consecutive rows that come from one file. Errors name it, and paths may be relative to it.
  struct Part {
    std::string file{};
    std::int64_t first_row = 0;
  };

  std::vector<Camera> cameras{};
  TextColumn labels{};  ///< Whole numbers or the names of classes, as in a list.
  /// As in a list: negative ones count from the video's end, as does an end of 0.
  std::vector<double> starts{};
  std::vector<double> ends{};
  std::vector<double> weights{};

  std::vector<Part> parts{};
  std::vector<int> lines{};  ///< Each row's line in its file, or 0 if the file has no lines.
  /// The rows that cannot be used, and why. They are errors, or skipped with `skip_errors`.
  std::map<std::int64_t, std::string> errors{};
  std::vector<bool> left_out{};  ///< The rows that are no samples, which is no error.
  /// As in a manifest: where it is not -1, the label is a class's name, and this is its number.
  std::vector<std::int64_t> class_numbers{};
};

/// A cell of a text table, or a file that accompanies a video in a tar file.
struct Field {
  enum class Kind : std::uint8_t { text, integer, real, json };

  std::string name;
  std::string value;  ///< An empty cell of a column of numbers is empty.
  Kind kind = Kind::text;
};

/// What a Loader's inputs say of one sample.
struct SampleRecord {
  std::string file;  ///< Its video, or that of its first camera.
  /// With a Table, its row there. That is its place in Loader::files() unless rows were skipped.
  std::int64_t table_row = 0;
  /// The .json and .txt files of its key in a tar file, and then its cells in a list with a header.
  std::vector<Field> fields{};
};

/// The cells of a CSV file.
struct TextTable {
  std::vector<std::string> names{};
  /// A column is of numbers only if all its cells are, and none has a leading zero or plus sign.
  std::vector<Field::Kind> kinds{};
  TextColumn cells{};                            ///< Row after row.
  std::vector<int> lines{};                      ///< Where each row begins, from 1.
  std::map<std::int64_t, std::string> errors{};  ///< The rows that cannot be used, and why.
  char separator = ',';

  /// Reads a file with any of the separators and encodings of a list. Its header is the line near
  /// the top that has most of the `wanted` columns. Throws InputError.
  static TextTable read(const std::string& file, const std::vector<std::string>& wanted = {},
                        const std::string& working_folder = {});

  std::int64_t rows() const { return static_cast<std::int64_t>(lines.size()); }
  std::string_view cell(std::int64_t row, std::size_t column) const {
    return cells[row * names.size() + column];
  }
  std::vector<Field> fields(std::int64_t row) const;
  /// Takes one cell for each name, and makes any that are missing empty.
  void add_row(int line, const std::vector<std::string>& row);
};

/// The places of the columns that a list's header would give each role, or -1.
struct ColumnRoles {
  int path = -1;
  int label = -1;
  int start = -1;
  int end = -1;
  std::string unit_error{};  ///< If the name of the start or end states the other unit, says so.
};

/// `in_frames` is the unit of start and end.
ColumnRoles find_columns(const std::vector<std::string>& names, bool in_frames);

/// The content of a table that another library is to parse, as UTF-8 if it is `text`. Throws
/// InputError.
std::string read_table_file(const std::string& file, bool text,
                            const std::string& working_folder = {});

/// Reads a start or an end as lists have them: "-1,5", "1:30", or nothing for 0. Throws UsageError.
double parse_bound(std::string text);

/// Why a manifest is refused whose text does not tell the label 7 from a class that is called "7".
inline constexpr const char* kNumberedLabels =
    "its labels are numbers that differ from its column 'class_number'; delete that column to use "
    "the labels as they are, or give classes= to take them as names";

/// Whether this text in a manifest's column `dropped` is anything but a null, false or 0.
bool means_dropped(const std::string& cell);

/// The names that an input such as "train/*.mp4" or "shard-{000..099}.tar" stands for. A name that
/// is no pattern, or that a file has, stands for itself. Throws InputError if nothing matches.
std::vector<std::string> expand_pattern(const std::string& input,
                                        const std::string& working_folder = {});

}  // namespace reelfeed
