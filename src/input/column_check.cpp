#include "reelfeed/column_check.hpp"

#include "input/columns.hpp"

namespace reelfeed {

void check_time_columns(const std::vector<std::string>& names, const ColumnRoles& roles,
                        const std::vector<std::string>& first_row, bool in_frames) {
  const Columns columns{.names = names,
                        .places = {roles.path, roles.label, roles.start, roles.end}};
  check_header(columns, first_row, in_frames, false);
}

}  // namespace reelfeed
