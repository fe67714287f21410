#include "input/sources.hpp"

#include <fmt/core.h>

#include <utility>

#include "input/list.hpp"
#include "input/output_names.hpp"
#include "input/search.hpp"
#include "io/remote.hpp"
#include "io/url.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {

void look_up_remote(std::span<const Source> sources) {
  std::vector<std::string> urls;
  for (const Source& source : sources) {
    if (!is_url(source.name) || source.extent.version.size >= 0) continue;
    urls.insert(urls.end(), source.files().begin(), source.files().end());
  }
  if (!urls.empty()) look_up_versions(urls);
}

std::vector<Source> find_sources(const std::vector<std::string>& inputs,
                                 std::vector<std::string>* skipped, std::vector<std::string>* notes,
                                 const LeaveOut& leave_out) {
  SearchOptions options{.client = SearchFor::run, .leave_out = leave_out};
  if (skipped) {
    options.on_bad = [&](const std::string&, const InputError& error) {
      skipped->emplace_back(error.what());
    };
  }
  Found found = search(inputs, options);
  name_outputs(found);
  look_up_remote(found.sources);
  if (notes) notes->insert(notes->end(), found.notes.begin(), found.notes.end());
  const bool several = found.sources.size() + (skipped ? skipped->size() : 0) > 1;
  for (Source& source : found.sources) source.one_of_several = several;
  return std::move(found.sources);
}

std::vector<Source> find_each_source(const std::vector<std::string>& names, const Poll& poll,
                                     const std::string& working_folder) {
  Found found =
      search(names, {.client = SearchFor::load, .working_folder = working_folder, .poll = poll});
  for (std::size_t i = 0; i < names.size(); ++i) {
    const std::size_t count = found.inputs[i].end - i;
    if (count == 0) throw InputError(admit_url(names[i]), "holds no videos");
    if (count > 1) {
      throw InputError(admit_url(names[i]), fmt::format("holds {} videos; name one, such as {}",
                                                        count, found.sources[i].name));
    }
    if (!is_whole(found.sources[i].excerpt)) {
      throw InputError(admit_url(names[i]),
                       "gives a start or end, which would be lost; name the video itself");
    }
  }
  return std::move(found.sources);
}

}  // namespace reelfeed
