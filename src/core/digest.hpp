#pragma once
#include <string>
#include <string_view>

namespace reelfeed {

/// Eight hex digits that are the same in every release and on every machine.
std::string digest(std::string_view text);

}  // namespace reelfeed
