// The header row of a list: which column holds what.
#pragma once
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "input/fields.hpp"

namespace reelfeed {

enum Role : std::uint8_t { kPathColumn, kLabelColumn, kStartColumn, kEndColumn, kRoles };

struct Columns {
  char separator = ',';
  TextFields names{};
  std::array<int, kRoles> places{-1, -1, -1, -1};  ///< -1 for a role that no column has.
};

/// Nothing unless the line is a header. Where times are given in both units, `in_frames` chooses.
std::optional<Columns> parse_header(std::string_view line, bool in_frames);

/// Whether one of the names is that of a column of paths.
bool has_path_column(const TextFields& names);

/// Whether a column of this name seems to hold free text.
bool is_caption_column(const std::string& name);

/// Columns without a role are ignored. But if one seems to hold a time or label that would then be
/// lost, judging by its name or its value in `first_row`, this throws a UsageError that names it.
void check_header(const Columns& columns, const TextFields& first_row, bool in_frames,
                  bool needs_labels);

}  // namespace reelfeed
