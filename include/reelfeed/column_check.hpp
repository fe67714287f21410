// The check that keeps a table's times from being ignored. docs/inputs.md has the rules.
#pragma once
#include <string>
#include <vector>

#include "reelfeed/table.hpp"

namespace reelfeed {

/// Throws a UsageError where a list with this header would be refused: if the start or the end is
/// in the other unit, or if a column without a role may limit the time, judging by its name or by
/// its cell in `first_row`. The roles must include the path.
void check_time_columns(const std::vector<std::string>& names, const ColumnRoles& roles,
                        const std::vector<std::string>& first_row, bool in_frames);

}  // namespace reelfeed
