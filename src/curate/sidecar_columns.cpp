#include "curate/sidecar_columns.hpp"

#include "core/text.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {

void SidecarColumns::add_to(InputRow& row) {
  const Source& source = row.source;
  const std::string& archive = source.extent.archive;
  if (archive.empty()) return;
  if (archive != file_) {
    file_.clear();
    tar_.emplace(archive, Extent{.folder = source.extent.folder});
    file_ = archive;
  }
  const auto add = [&](const std::string& name, nlohmann::ordered_json value) {
    if (!row.columns.contains(name)) row.columns[name] = std::move(value);
  };
  const TarVideos::Video video = tar_->named(source.name.substr(archive.size() + 1));
  if (const std::string& label = video.label.text; !label.empty()) {
    const auto number = video.label.from == Label::From::cls_file
                            ? parse_number<std::int64_t>(label)
                            : std::nullopt;
    add("label", number ? nlohmann::ordered_json(*number) : nlohmann::ordered_json(label));
  }
  for (const Field& field : read_sidecars(video.name, video.extent, video.sidecars)) {
    if (field.kind != Field::Kind::json) {
      add(field.name, field.value);
      continue;
    }
    const auto content = nlohmann::ordered_json::parse(field.value, nullptr, false);
    if (content.is_discarded())
      throw InputError(source.name, "its ." + field.name + " file is not valid JSON");
    if (!content.is_object()) {
      add(field.name, content);
      continue;
    }
    for (const auto& item : content.items()) add(item.key(), item.value());
  }
}

}  // namespace reelfeed
