#pragma once
#include <functional>

#include "reelfeed/error.hpp"
#include "reelfeed/system.hpp"

namespace reelfeed {

/// Returns a component that is found, with the text from `describe`; or one that is missing, with
/// the message of the Error that `describe` throws.
inline ComponentStatus component(const std::string& name,
                                 const std::function<std::string()>& describe) {
  try {
    return {name, true, describe()};
  } catch (const Error& error) {
    return {name, false, error.what()};
  }
}

/// Adds the GPUs and NVIDIA's libraries.
void survey_gpus(SystemInfo& system);

/// Returns a function that reads how busy a GPU's decode engines are, from 0 to 1, or -1 if the
/// driver does not tell.
std::function<double()> decoder_load_reader(int ordinal);

}  // namespace reelfeed
