#pragma once
#include <memory>
#include <vector>

#include "reelfeed/frame_options.hpp"
#include "reelfeed/scenes.hpp"
#include "runtime/client.hpp"

namespace reelfeed {

/// Decodes the whole video on all of the client's decoders, a few GOPs ahead of the search for
/// cuts.
std::vector<Scene> find_scenes(Client& client, const Index& index, const SceneOptions& options,
                               const Poll& poll);

}  // namespace reelfeed
