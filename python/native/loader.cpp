#include "reelfeed/loader.hpp"

#include <sys/mman.h>

#include <system_error>

#include "binding.hpp"

namespace reelfeed::python {
namespace {

/// Python's Loader keeps `function` alive, and the library calls it only on a thread that has
/// released the GIL to call the library. `call` returns the frames, or the cause of a failure.
SampleFunction to_sample_function(nb::handle call, nb::handle function) {
  return [call, function](const VideoInfo& video, std::uint64_t seed) {
    const Locked locked;
    const nb::object result =
        call_back(call, nb::make_tuple(function, describe_video(video), seed));
    if (nb::isinstance<nb::str>(result)) throw InputError(video.path, to_file_text(result));
    return nb::cast<std::vector<std::int64_t>>(result);
  };
}

void set_sampling(const nb::dict& given, LoaderOptions& options) {
  options.lookup.seek = static_cast<Seek>(nb::cast<int>(given["seek"]));
  set_option(given, "camera_ops", options.camera_ops);
  set_option(given, "tolerance", options.lookup.tolerance);
  std::optional<std::pair<int, int>> views;
  set_option(given, "views", views);
  if (views) options.views = Views{views->first, views->second};
  std::vector<std::pair<int, int>> buckets;
  set_option(given, "buckets", buckets);
  for (const auto& [width, height] : buckets) options.buckets.push_back({width, height});
  if (options.sampling == Sampling::function)
    options.sample_function = to_sample_function(given["call_function"], given["function"]);
}

/// `given` has the fields of LoaderOptions, with the numbers of its enumerations.
Loader make_loader(const nb::dict& given) {
  LoaderOptions options{.inputs = to_file_texts(given["inputs"]),
                        .index_cache = to_file_text(given["index_cache"]),
                        .classes = to_file_texts(given["classes"])};
  const auto set = [&]<typename T>(const char* name, T& field) {
    std::conditional_t<std::is_enum_v<T>, int, T> value{};
    set_option(given, name, value);
    field = static_cast<T>(std::move(value));
  };
#define REELFEED_FIELD(name) set(#name, options.name)
  REELFEED_FIELD(labels);
  REELFEED_FIELD(list_in_frames);
  REELFEED_FIELD(sampling);
  REELFEED_FIELD(sequence_length);
  REELFEED_FIELD(stride);
  REELFEED_FIELD(step);
  REELFEED_FIELD(fps);
  REELFEED_FIELD(clips_per_video);
  REELFEED_FIELD(short_video);
  REELFEED_FIELD(batch_size);
  REELFEED_FIELD(shuffle);
  REELFEED_FIELD(seed);
  REELFEED_FIELD(shard);
  REELFEED_FIELD(shards);
  REELFEED_FIELD(sharding);
  REELFEED_FIELD(last_batch);
  REELFEED_FIELD(skip_errors);
  REELFEED_FIELD(prefetch);
  REELFEED_FIELD(memory_bytes);
  REELFEED_FIELD(mix_once);
  REELFEED_FIELD(max_frames);
  REELFEED_FIELD(collate);
  REELFEED_FIELD(weights);
  REELFEED_FIELD(audio_duration);
#undef REELFEED_FIELD
  options.table = to_table(given["table"]);
  set_sampling(given, options);
  std::optional<std::array<int, 3>> audio;
  set("audio", audio);
  if (audio) options.audio = AudioOptions{(*audio)[0], (*audio)[1], (*audio)[2]};
  options.url_prefixes = to_file_texts(given["url_prefixes"]);
  options.working_folder = to_file_text(given["working_folder"]);
  options.frames = to_frame_options(nb::cast<nb::dict>(given["frames"]));
  for (const nb::handle clip : given["clips"]) {
    options.clips.push_back({nb::cast<std::int64_t>(clip[0]),
                             nb::cast<std::vector<std::int64_t>>(clip[1]),
                             nb::cast<std::vector<double>>(clip[2]), to_file_text(clip[3])});
  }
  const Unlocked unlocked;
  return Loader(std::move(options), check_signals);
}

nb::dict loader_stats(const Loader& loader) {
  const LoaderStats stats = [&] {
    const Unlocked unlocked;
    return loader.stats();
  }();
  nb::dict fields;
  fields["batches"] = stats.batches;
  fields["frames"] = stats.frames;
  fields["waiting_seconds"] = stats.waiting_seconds;
  fields["working_seconds"] = stats.working_seconds;
  fields["batches_ahead"] = stats.batches_ahead;
  fields["decoders"] = stats.decoders;
  fields["network_seconds"] = stats.network_seconds;
  fields["pictures"] = stats.pictures;
  fields["decoded_pictures"] = stats.decoded_pictures;
  fields["pictures_per_clip"] = stats.pictures_per_clip;
  fields["pack_command"] = from_file_text(stats.pack_command);
  fields["notes"] = from_file_texts(stats.notes);
  fields["skipped"] = from_file_texts(stats.skipped);
  return fields;
}

nb::object tensor_or_none(const Tensor& tensor) {
  return tensor.memory ? nb::cast(Tensor(tensor)) : nb::none();
}

/// The fields that each camera has. A batch without cameras gives one, which has no name.
nb::list cameras_of(const Batch& batch) {
  const std::vector<CameraBatch> only{
      {"", {batch.frames}, {batch.frame_index}, {batch.timestamps}, batch.transform, batch.sizes}};
  nb::list cameras;
  for (CameraBatch camera : batch.cameras.empty() ? only : batch.cameras) {
    cameras.append(nb::make_tuple(from_file_text(camera.name), std::move(camera.frames),
                                  std::move(camera.frame_index), std::move(camera.timestamps),
                                  std::move(camera.transform), tensor_or_none(camera.sizes)));
  }
  return cameras;
}

/// Some builds of Python lack os.memfd_create.
int memory_file() {
  const int file = memfd_create("reelfeed-epochs", MFD_CLOEXEC);
  if (file < 0) throw Error("cannot make a Loader: " + std::generic_category().message(errno));
  return file;
}

}  // namespace

void bind_loader(nb::module_& module) {
  module.def("memory_file", memory_file);
  module.def(
      "choose_shard",
      [](std::optional<int> index, std::optional<int> count) {
        const Shard shard = choose_shard(index, count);
        return std::pair(shard.index, shard.count);
      },
      nb::arg().none(), nb::arg().none());
  nb::class_<Batch>(module, "Batch")
      .def("cameras", cameras_of)
      .def("tensors",
           [](const Batch& batch) {
             return std::array{batch.labels, batch.file_index, batch.clip_index, batch.replaced};
           })
      .def("lengths", [](const Batch& batch) { return tensor_or_none(batch.lengths); })
      .def("audio",
           [](const Batch& batch) {
             std::vector<Tensor> tensors = batch.audio_list;
             if (batch.audio.memory) tensors.push_back(batch.audio);
             if (!tensors.empty())
               tensors.insert(tensors.end(), {batch.audio_lengths, batch.has_audio});
             return tensors;
           })
      .def_ro("padding", &Batch::padding);
  nb::class_<Loader>(module, "Loader")
      .def_static("make", make_loader)
      .def("files", [](const Loader& loader) { return from_file_texts(loader.files()); })
      .def("classes", [](const Loader& loader) { return from_file_texts(loader.classes()); })
      .def("device", &Loader::device)
      .def("clips", &Loader::clips)
      .def("batches", &Loader::batches, WithoutGil())
      .def(
          "next", [](Loader& loader) { return loader.next(check_signals); }, WithoutGil())
      .def("start", &Loader::start, WithoutGil())
      .def("stop", &Loader::stop, WithoutGil())
      .def("epoch", &Loader::epoch, WithoutGil())
      .def("set_epoch", &Loader::set_epoch, WithoutGil())
      .def("epoch_batches", &Loader::epoch_batches, WithoutGil())
      .def("interleave", &Loader::interleave, WithoutGil())
      .def("set_shard", &Loader::set_shard, WithoutGil())
      .def("state", &Loader::state, WithoutGil())
      .def("restore", &Loader::restore, WithoutGil())
      .def("stats", loader_stats);
}

}  // namespace reelfeed::python
