#include "loader/loader_state.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "core/digest.hpp"
#include "input/list.hpp"

namespace reelfeed {
namespace {

constexpr const char* kStateFormat = "reelfeed-loader-state";
constexpr int kStateVersion = 2;
constexpr std::int64_t kMostShards = 1 << 24;

/// The parts of the identity that version 2 added. Each is left out where its feature is not used.
std::map<std::string, std::string> optional_identity(const LoaderOptions& o, const Catalog& catalog,
                                                     const SamplerConfig& sampler) {
  std::map<std::string, std::string> parts;
  if (o.views) parts["views"] = fmt::format("{} {}", o.views->clips, o.views->crops);
  if (o.max_frames > 0) parts["max_frames"] = std::to_string(o.max_frames);
  if (o.lookup.seek == Seek::nearest) parts["seek"] = "nearest";
  for (const Bucket& bucket : o.buckets)
    parts["buckets"] += fmt::format("{}x{} ", bucket.width, bucket.height);
  if (!o.buckets.empty()) parts["buckets"] += fmt::format("({})", fmt::join(sampler.buckets, " "));
  if (!catalog.weights.empty()) {
    // Nine digits, so that weights which another machine has computed are still the same.
    parts["weights"] = digest(fmt::format("{:.9g}", fmt::join(catalog.weights, " ")));
  }
  for (std::size_t camera = 0; camera < catalog.cameras.size(); ++camera) {
    std::string sum;
    for (std::int64_t row = 0; row < catalog.rows(); ++row) {
      const std::string name(catalog.name(row, camera));
      sum = digest(fmt::format("{} {} {}", sum, name.substr(name.rfind('/') + 1),
                               catalog.offset(row, camera)));
    }
    parts["cameras"] +=
        fmt::format("{}{} {}", camera > 0 ? ", " : "", digest(catalog.cameras[camera]), sum);
  }
  return parts;
}

}  // namespace

StateFormat::StateFormat(const LoaderOptions& o, const Catalog& catalog,
                         const SamplerConfig& sampler)
    : sampler_(sampler), has_times_(o.fps > 0) {
  // Only the file names count, without their folders, so that a data set may be moved.
  Digest files;
  for (std::int64_t row = 0; row < catalog.rows(); ++row) {
    const std::string name = catalog.name(row);
    const auto [start, end] = catalog.excerpt(row);
    has_times_ |= !is_whole({start, end}) && !o.list_in_frames && o.clips.empty();
    files.add(
        fmt::format("{} {} {}\n", std::string_view(name).substr(name.rfind('/') + 1), start, end));
  }
  auto file = catalog.clip_files.begin();
  for (const ClipRequest& clip : o.clips) {
    files.add(fmt::format("{} {} {}\n", *file++, fmt::join(clip.frames, ","),
                          fmt::join(clip.times, ",")));
  }
  identity_ = {
      {"files", files.hex()},
      {"sampling", fmt::format("{} {} {} {} {} {}", static_cast<int>(o.sampling), o.sequence_length,
                               o.stride, o.step, o.fps, static_cast<int>(o.short_video))},
      {"seed", std::to_string(o.seed)},
      {"shuffle", o.shuffle ? "on" : "off"},
      {"sharding",
       std::to_string(static_cast<int>(o.sharding)) + (o.mix_once ? " mixed once" : "")},
      {"last_batch", std::to_string(static_cast<int>(o.last_batch))}};
  auto optional = optional_identity(o, catalog, sampler);
  has_new_options_ = !optional.empty();
  identity_.merge(optional);
}

std::map<std::string, std::string> StateFormat::identity(Rounding rounding) const {
  std::map<std::string, std::string> parts = identity_;
  parts["clips"] = std::to_string(sampler_.clips);
  if (has_times_ && rounding == Rounding::any) parts["times"] = "rounded";
  return parts;
}

Rounding StateFormat::rounding_of(const std::string& text) const {
  using Pointer = nlohmann::json::json_pointer;
  const auto state = nlohmann::json::parse(text, nullptr, false);
  const bool is_earlier =
      has_times_ && state.contains("identity") && !state.contains(Pointer("/identity/times"));
  return is_earlier ? Rounding::half_tick : Rounding::any;
}

std::string StateFormat::write(const Position& position, Rounding rounding) const {
  const auto own = identity(rounding);
  auto parts = nlohmann::json::array();
  std::vector<Position::Earlier> all = position.earlier;
  all.push_back({sampler_.layout, position.batch});
  for (const auto& [layout, batches] : all) {
    parts.push_back(
        {{"shards", layout.shards}, {"batch_size", layout.batch_size}, {"batches", batches}});
  }
  return nlohmann::json{{"format", kStateFormat},
                        {"version", has_new_options_ || own.contains("times") ? kStateVersion : 1},
                        {"identity", own},
                        {"epoch", position.epoch},
                        {"done", parts}}
      .dump();
}

Position StateFormat::read(const std::string& text) const {
  Position position;
  try {
    const auto state = nlohmann::json::parse(text);
    if (state.at("format") != kStateFormat) throw UsageError("this is not a loader's state");
    if (state.at("version") > kStateVersion)
      throw UsageError("this state is from a later release of reelfeed");
    std::map<std::string, std::string> saved = state.at("identity");
    std::map<std::string, std::string> own =
        identity(saved.contains("times") ? Rounding::any : Rounding::half_tick);
    for (const auto& [name, value] : saved) own.try_emplace(name, "none");
    for (const auto& [name, value] : own) {
      const std::string& before = saved.try_emplace(name, "none").first->second;
      if (before == value) continue;
      throw UsageError(fmt::format(
          "this state is of a loader with other {}: it was {} and is now {}", name, before, value));
    }
    position.epoch = state.at("epoch");
    for (const auto& part : state.at("done")) {
      const Position::Earlier done{{part.at("shards"), part.at("batch_size")}, part.at("batches")};
      if (done.layout.shards < 1 || done.layout.shards > kMostShards ||
          done.layout.batch_size < 1 || done.layout.batch_size > INT32_MAX || done.batches < 0 ||
          position.epoch < 0) {
        throw UsageError("this loader state is damaged");
      }
      if (done.batches > 0) position.earlier.push_back(done);
    }
  } catch (const nlohmann::json::exception& error) {
    throw UsageError(std::string("this is not a loader's state: ") + error.what());
  }
  return with_layout(std::move(position), sampler_.layout, sampler_.layout);
}

}  // namespace reelfeed
