#include "curate/scan_output.hpp"

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "curate/clip_frames.hpp"
#include "curate/parts_plan.hpp"
#include "curate/text_files.hpp"
#include "io/byte_source.hpp"
#include "plan/selection.hpp"
#include "scenes/cut_detector.hpp"
#include "scenes/lengths.hpp"
#include "scenes/small_frames.hpp"

namespace reelfeed {
namespace {

static_assert(std::is_trivially_copyable_v<Signature>);
constexpr std::int64_t kSignatureBytes = sizeof(Signature);

class SignatureSink final : public FrameSink {
 public:
  explicit SignatureSink(const Task& task)
      : recipe_(small_frame_recipe(*task.spans.front().stream)),
        file_(task.address.staging, part_of(task)) {}

  void put(WorkerContext& context, const Frame& frame, std::int64_t /*number*/,
           std::int64_t place) override {
    const Signature signature = signature_of(context, frame, recipe_);
    write_at(file_, place * kSignatureBytes,
             {reinterpret_cast<const std::uint8_t*>(&signature), sizeof signature});
  }

  void finish() override {
    const StageScope scope(Stage::write);
    file_.sync();
    file_.commit(true);
  }

  bool takes_rough_frames() const override { return true; }

 private:
  Recipe recipe_;
  StagedFile file_;
};

/// Reads the parts of one source in order, a few frames at a time.
class SignatureReader {
 public:
  SignatureReader(std::span<const std::filesystem::path> parts, CancelToken& cancel)
      : parts_(parts), cancel_(cancel) {}

  const Signature& next() {
    constexpr std::int64_t kFramesPerRead = 256;
    if (taken_ < block_.size()) return block_[taken_++];
    cancel_.heartbeat();
    if (!file_ || (offset_ == file_->size() && !parts_.empty())) {
      file_ = open_source(parts_.front());
      parts_ = parts_.subspan(1);
      offset_ = 0;
    }
    // A part that is cut short fails in read().
    block_.resize(
        std::clamp<std::int64_t>((file_->size() - offset_) / kSignatureBytes, 1, kFramesPerRead));
    file_->read(offset_, {reinterpret_cast<std::uint8_t*>(block_.data()),
                          block_.size() * sizeof(Signature)});
    offset_ += std::ssize(block_) * kSignatureBytes;
    taken_ = 1;
    return block_.front();
  }

 private:
  std::span<const std::filesystem::path> parts_;
  CancelToken& cancel_;
  std::unique_ptr<const ByteSource> file_;
  std::int64_t offset_ = 0;
  std::vector<Signature> block_;
  std::size_t taken_ = 0;
};

nlohmann::json stored_form(const ScannedClip& clip) {
  const ClipScores& scores = clip.scores;
  nlohmann::json stored{{"range", clip.range},
                        {"start", clip.start},
                        {"end", clip.end},
                        {"brightness", scores.brightness},
                        {"sharpness", scores.sharpness},
                        {"hash", scores.hash},
                        {"dropped", clip.dropped},
                        {"frames", clip.frames}};
  if (scores.motion) stored["motion"] = *scores.motion;
  return stored;
}

/// The last step of one source.
struct SourceScan {
  std::vector<std::string> operator()(StagedFile& file, CancelToken& cancel) const {
    SignatureReader signatures(parts, cancel);
    std::int64_t place = 0;
    for (const Scene& scene : find_clips(cancel)) {
      ScannedClip clip = describe(scene);
      const auto place_of = [&](std::int64_t frame) {
        return curation.divides() ? frame - whole.first
                                  : std::ranges::lower_bound(sparse, frame) - sparse.begin();
      };
      for (; place < place_of(clip.range.first); ++place) signatures.next();
      const std::int64_t stop = place_of(clip.range.second);
      ClipScorer scorer(stop - place);
      for (; place < stop; ++place) {
        scorer.add(signatures.next(),
                   index->seconds(curation.divides() ? whole.first + place : sparse[place]));
      }
      clip.scores = scorer.scores();
      file.append(stored_form(clip).dump() + "\n");
    }
    return {};
  }

  std::vector<Scene> find_clips(CancelToken& cancel) const {
    std::vector<std::int64_t> cuts;
    if (!curation.options.split.empty()) {
      SignatureReader signatures(parts, cancel);
      CutDetector detector(rate_of(*index, whole));
      for (std::int64_t n = whole.first; n < whole.second; ++n) detector.add(signatures.next());
      cuts = detector.finish();
    }
    if (!curation.options.copy) return divide(*index, whole, cuts, curation.options.lengths);
    std::vector<Scene> clips;
    for (const Scene& scene : divide(*index, whole, cuts, {})) {
      // Widening a scene would put the cuts at its ends inside it.
      const std::vector<Scene> copied =
          divide_at_gops(*index, narrow_to_gops(*index, scene),
                         curation.options.lengths.max_length.value_or(INFINITY));
      clips.insert(clips.end(), copied.begin(), copied.end());
      if (copied.empty()) clips.push_back(scene);
    }
    return clips;
  }

  /// All but the scores.
  ScannedClip describe(Scene scene) const {
    ScannedClip clip{scene};
    const Selection& user = curation.run.selection;
    if (curation.options.copy && narrow_to_gops(*index, scene) != scene)
      clip.dropped = "no_key_frame";
    clip.start = index->seconds(clip.range.first);
    clip.end = index->seconds(clip.range.second);
    if (user.keyframes || curation.has_frames_as_samples()) {
      const std::vector<std::int64_t> frames =
          curation.divides() || user.keyframes
              ? select_frames(*index, selection_within(*index, clip.range, user))
              : sparse;
      if (frames.empty()) clip.dropped = "no_key_frame";
      for (const std::int64_t frame : frames)
        clip.frames.emplace_back(frame, index->seconds(frame));
    }
    if (clip.dropped.empty() && is_too_short(*index, clip.range, curation.options.lengths))
      clip.dropped = "short";
    return clip;
  }

  const Curation& curation;
  std::shared_ptr<const Index> index;
  Scene whole;
  /// The frames that were scanned. A source that may be divided has all scanned, and none listed.
  std::vector<std::int64_t> sparse;
  std::vector<std::filesystem::path> parts;
};

class ScanPlan final : public PartsPlan {
 public:
  ScanPlan(const Curation& curation, const Settings& given, std::span<const Source> sources)
      : PartsPlan(given, sources), curation_(curation) {}

 private:
  Assemble assemble(const SourcePlan& plan, const Parts& parts) const override {
    return SourceScan{curation_, plan.index, range_of(*plan.index, plan.selection),
                      curation_.divides() ? std::vector<std::int64_t>() : plan.frames, parts};
  }

  const Curation& curation_;
};

class ScanOutput final : public CustomOutput {
 public:
  explicit ScanOutput(const Curation& curation) : curation_(curation) {}

  std::unique_ptr<OutputPlan> plan(const Settings& settings,
                                   std::span<const Source> sources) const override {
    return std::make_unique<ScanPlan>(curation_, settings, sources);
  }
  std::unique_ptr<FrameSink> open(const Task& task, CancelToken& /*cancel*/) const override {
    return std::make_unique<SignatureSink>(task);
  }

 private:
  const Curation& curation_;
};

}  // namespace

std::shared_ptr<const CustomOutput> scan_output(const Curation& curation) {
  return std::make_shared<ScanOutput>(curation);
}

std::vector<ScannedClip> read_scan(const std::filesystem::path& file) {
  std::vector<ScannedClip> clips;
  read_json_lines(file, [&](const nlohmann::json& stored) {
    ScannedClip& clip = clips.emplace_back();
    stored.at("range").get_to(clip.range);
    stored.at("start").get_to(clip.start);
    stored.at("end").get_to(clip.end);
    stored.at("brightness").get_to(clip.scores.brightness);
    stored.at("sharpness").get_to(clip.scores.sharpness);
    stored.at("hash").get_to(clip.scores.hash);
    stored.at("dropped").get_to(clip.dropped);
    stored.at("frames").get_to(clip.frames);
    if (stored.contains("motion")) clip.scores.motion = stored.at("motion").get<double>();
  });
  return clips;
}

}  // namespace reelfeed
