#pragma once
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "pack/set_layout.hpp"
#include "run/settings.hpp"

namespace reelfeed {

/// The packed set that is in the output folder already, if any. A folder holds one set, whose
/// videos come from one root and were packed with the same flags.
class EarlierSet {
 public:
  /// The settings must outlive it. Throws OutputError.
  explicit EarlierSet(const Settings& settings);

  /// Its root, if that holds `folder`, or else `folder`.
  std::filesystem::path root_for(const std::filesystem::path& folder) const;
  /// Records that the folder has the set of this layout. Throws OutputError if the job may not
  /// replace the earlier set or add to it.
  void take_over(const SetLayout& layout) const;
  /// Call it when all videos have been packed.
  void record_flags(const SetLayout& layout) const;

 private:
  using Flags = std::map<std::string, std::string>;

  std::optional<std::string> changed_flag() const;
  void check_all_replaced(const SetLayout& layout, const std::string& difference) const;
  void check(const SetLayout& layout) const;
  void write(const SetLayout& layout, const Flags& flags) const;

  const Settings& settings_;
  std::filesystem::path file_;
  std::optional<std::string> first_video_;  ///< Nothing if there is no set.
  std::string root_;                        ///< A digest. It is empty if the record is lost.
  Flags flags_;                             ///< Empty if they are not known.
};

}  // namespace reelfeed
