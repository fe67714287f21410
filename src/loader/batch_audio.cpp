#include "loader/batch_audio.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "audio/audio_reader.hpp"
#include "core/host.hpp"
#include "io/remote.hpp"
#include "io/url.hpp"
#include "loader/collate.hpp"
#include "reelfeed/wait_scope.hpp"

namespace reelfeed {
namespace {

/// Fills all of `out`, which may be longer than the clip's sound.
void read_clip_sound(const Index& video, const AudioIndex& index, const ClipSound& sound, int rate,
                     AudioPlanes out, CancelToken& cancel) {
  const std::int64_t heard = samples_in(sound.heard, rate);
  const std::int64_t period = samples_in(sound.period, rate);
  const std::int64_t length = samples_in(sound.length, rate);
  read_audio(*video.stream, index, rate, samples_in(sound.start, rate), out.part(0, heard), cancel);
  for (int c = 0; c < out.channels; ++c) {
    float* row = out.row(c);
    std::fill(row + heard, row + out.samples, 0.0F);
    for (std::int64_t i = period; period > 0 && i < length; ++i) row[i] = row[i - period];
  }
}

/// Reads the views of one sample.
struct SampleAudioTask {
  void run() const {
    const auto index = store->get(*video, options.stream, *cancel);
    *has_audio = !index->sections.empty();
    const int channels = std::max(options.channels, 1);
    const std::int64_t floats = channels * samples;
    for (auto sound = sounds.begin(); sound != sounds.end(); ++sound) {
      float* out = memory.get() + (sound - sounds.begin()) * floats;
      // The crops of a clip have the same sound.
      if (const auto same = std::find(sounds.begin(), sound, *sound); same != sound) {
        std::copy_n(memory.get() + (same - sounds.begin()) * floats, floats, out);
      } else {
        read_clip_sound(*video, *index, *sound, options.rate, {out, channels, samples, samples},
                        *cancel);
      }
    }
  }

  AudioOptions options;
  std::shared_ptr<AudioIndexStore> store;
  std::shared_ptr<CancelToken> cancel;
  std::shared_ptr<const Index> video;
  std::vector<ClipSound> sounds;
  std::int64_t samples;
  std::shared_ptr<float> memory;
  std::shared_ptr<std::uint8_t> has_audio;
};

/// A remote video's sound mostly waits for the server, so it takes no decoder's slot.
void post_remote(SampleAudioTask task, std::function<void(const std::exception_ptr&)> end) {
  post_network_step([task = std::move(task), end = std::move(end)] {
    std::exception_ptr failure;
    try {
      task.cancel->check();
      const WaitScope scope([&] { task.cancel->check(); });
      task.run();
    } catch (...) {
      failure = std::current_exception();
    }
    end(failure);
  });
}

}  // namespace

BatchAudio::BatchAudio(std::span<const Clip> clips, SampleShape shape, const LoaderOptions& options)
    : options_(options.audio), shape_(shape), as_list_(options.collate == Collate::list) {
  if (!options_) return;
  padded_.resize(clips.size() / shape.clips());
  for (std::size_t sample = 0; sample < padded_.size(); ++sample) {
    for (const Clip& clip : clips.subspan(shape.slot(sample), shape.views)) {
      lengths_.push_back(samples_in(clip.sound.length, options_->rate));
      padded_[sample] = std::max(padded_[sample], lengths_.back());
    }
  }
  if (!as_list_) std::ranges::fill(padded_, std::ranges::max(padded_));
  double bytes = 0;
  for (const std::int64_t samples : padded_) bytes += static_cast<double>(samples);
  bytes *= static_cast<double>(shape.views * std::max(options_->channels, 1) * sizeof(float));
  const std::size_t room = options.memory_bytes > 0 ? options.memory_bytes : usable_memory_bytes();
  if (bytes > static_cast<double>(room)) {
    throw UsageError(fmt::format(
        "the sound of a batch takes {:.0f} bytes, but there are only {}; lower batch_size, or give "
        "a shorter audio_duration",
        bytes, room));
  }
  bytes_ = static_cast<std::size_t>(bytes);
}

std::vector<DecodeTask> BatchAudio::start(const std::shared_ptr<PendingBatch>& pending,
                                          const std::shared_ptr<AudioIndexStore>& store,
                                          const std::shared_ptr<CancelToken>& cancel) {
  if (!options_) return {};
  has_audio_ = small_tensor({std::ssize(padded_)}, DType::uint8);
  pending->expect(padded_.size());
  std::vector<DecodeTask> tasks;
  for (std::size_t sample = 0; sample < padded_.size(); ++sample) {
    if (as_list_ || sample == 0) {
      std::vector<std::int64_t> shape = audio_shape(*options_, padded_[sample]);
      if (shape_.has_view_axis)
        shape.insert(shape.begin(), static_cast<std::int64_t>(shape_.views));
      if (!as_list_) shape.insert(shape.begin(), std::ssize(padded_));
      tensors_.push_back(small_tensor(std::move(shape), DType::float32));
    }
    const Tensor& tensor = tensors_.back();
    const std::size_t offset =
        as_list_ ? 0 : tensor.bytes() / padded_.size() / sizeof(float) * sample;
    const std::size_t slot = shape_.slot(sample);
    std::vector<ClipSound> sounds;
    for (const Clip& clip : pending->clips().subspan(slot, shape_.views))
      sounds.push_back(clip.sound);
    SampleAudioTask task{*options_,
                         store,
                         cancel,
                         pending->clip(slot).index,
                         std::move(sounds),
                         padded_[sample],
                         {tensor.memory, tensor.data<float>() + offset},
                         {has_audio_.memory, has_audio_.data() + sample}};
    const auto end = [pending, slot](const std::exception_ptr& failure) {
      pending->settle(slot, failure);
    };
    if (is_url(task.video->stream->path)) {
      post_remote(std::move(task), end);
    } else {
      tasks.push_back({cancel, [task = std::move(task)](SpanDecoder&) { task.run(); }, end});
    }
  }
  return tasks;
}

void BatchAudio::move_to(Batch& batch) {
  if (!options_) return;
  std::vector<std::int64_t> shape{std::ssize(padded_)};
  if (shape_.has_view_axis) shape.push_back(static_cast<std::int64_t>(shape_.views));
  batch.audio_lengths = small_tensor(std::move(shape), DType::int64);
  std::ranges::copy(lengths_, batch.audio_lengths.data<std::int64_t>());
  batch.has_audio = std::move(has_audio_);
  if (as_list_) {
    batch.audio_list = std::move(tensors_);
  } else {
    batch.audio = std::move(tensors_[0]);
  }
}

}  // namespace reelfeed
