#include "run/changed_inputs.hpp"

#include <algorithm>
#include <utility>

#include "core/digest.hpp"

namespace reelfeed {
namespace {

/// A place is only a 32-bit digest, of which a large data set has equal ones, so the name counts
/// too.
std::string place_key(const JobInput& input) { return input.place + input.name; }

bool is_same_input(const JobInput& a, const JobInput& b) {
  return a.place == b.place && a.name == b.name && a.stamps == b.stamps;
}

}  // namespace

ChangedInputs::ChangedInputs(const JobIdentity& job, std::vector<std::filesystem::path> outputs)
    : job_(job), outputs_(std::move(outputs)) {
  for (int i = 0; i < std::ssize(job.inputs); ++i) {
    by_place_.emplace(place_key(job.inputs[i]), i);
    by_output_.emplace(outputs_[i], i);
  }
}

bool ChangedInputs::overlap(const History& history) const {
  const auto is_input = [&](const JobInput& input) { return by_place_.contains(place_key(input)); };
  return std::ranges::any_of(history.job.inputs, is_input) ||
         std::ranges::any_of(history.former, is_input) ||
         std::ranges::any_of(history.sources, [&](const auto& source) {
           return by_output_.contains(source.second.claim.path());
         });
}

std::optional<int> ChangedInputs::number_of(const JobInput& input, const Claim& claim,
                                            const History& history) const {
  const auto fits = [&](int number) {
    return is_same_input(job_.inputs[number], input) && !history.sources.contains(number);
  };
  // An output whose name has gone to another input is that one's to replace.
  if (const auto heir = by_output_.find(claim.path()); heir != by_output_.end()) {
    return fits(heir->second) ? std::optional(heir->second) : std::nullopt;
  }
  for (auto [same, end] = by_place_.equal_range(place_key(input)); same != end; ++same) {
    if (fits(same->second)) return same->second;
  }
  return std::nullopt;
}

std::vector<int> ChangedInputs::new_to(const History& history) const {
  std::vector<bool> known(job_.inputs.size());
  for (const JobInput& input : history.job.inputs) {
    for (auto [same, end] = by_place_.equal_range(place_key(input)); same != end; ++same) {
      if (is_same_input(job_.inputs[same->second], input)) known[same->second] = true;
    }
  }
  std::vector<int> numbers;
  for (int i = 0; i < std::ssize(known); ++i) {
    if (!known[i]) numbers.push_back(i);
  }
  return numbers;
}

History ChangedInputs::renumbered(std::span<const History> histories, bool in_segments) const {
  const History& latest = histories.front();
  History history = latest;
  history.job = job_;
  history.former.clear();
  history.sources.clear();
  history.renumbered =
      histories.size() > 1 || !std::ranges::equal(latest.job.inputs, job_.inputs, is_same_input);

  std::vector<std::pair<const JobInput*, const SourceHistory*>> unmatched;
  for (const History& earlier : histories) {
    if (&earlier != &latest) {
      auto& runs = history.earlier_runs;
      runs.insert(runs.end(), earlier.earlier_runs.begin(), earlier.earlier_runs.end());
      runs.emplace_back(earlier.started_ns, earlier.end_of_last_run());
    }
    for (const auto& [old_number, source] : earlier.sources) {
      const JobInput* input = earlier.input(old_number);
      if (!input) continue;
      const std::optional<int> number = number_of(*input, source.claim, history);
      if (!number) {
        unmatched.emplace_back(input, &source);
        continue;
      }
      SourceHistory& kept = history.sources[*number] = source;
      if (in_segments && (*number != old_number || &earlier != &latest)) kept.done.clear();
      history.renumbered |= *number != old_number;
    }
  }
  for (const auto& [input, source] : unmatched) {
    const auto heir = by_output_.find(source->claim.path());
    const auto past =
        heir == by_output_.end() ? history.sources.end() : history.sources.find(heir->second);
    const bool replaced = past != history.sources.end() &&
                          past->second.claim.path() == source->claim.path() &&
                          (past->second.finished || stranger_at(heir->first, *input, history));
    if (replaced) continue;
    history.sources[static_cast<int>(job_.inputs.size() + history.former.size())] = *source;
    history.former.push_back(*input);
  }
  return history;
}

const JobInput* ChangedInputs::stranger_at(const std::filesystem::path& output,
                                           const JobInput& former, const History& history) const {
  const auto heir = by_output_.find(output);
  if (heir == by_output_.end() || by_place_.contains(place_key(former))) return nullptr;
  const JobInput& input = job_.inputs[heir->second];
  // An input that had an output of its own lay beside `former`, and is no repair of it.
  const auto past = history.sources.find(heir->second);
  if (past != history.sources.end() && past->second.claim.path() != output) return &input;
  const std::filesystem::path path = input.path;
  const std::filesystem::path beside = path.parent_path() / former.name;
  return beside.stem() == path.stem() && digest(beside.native()) == former.place ? nullptr : &input;
}

}  // namespace reelfeed
