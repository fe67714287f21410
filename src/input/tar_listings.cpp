#include "input/tar_listings.hpp"

#include <utility>

#include "core/text.hpp"
#include "io/remote.hpp"
#include "io/url.hpp"
#include "reelfeed/wait_scope.hpp"

namespace reelfeed {

void TarListings::expect(const std::string& name) {
  if (!is_url(name)) return;
  std::string admitted = admit_url(name);
  if (extension_of(admitted) == ".tar") waiting_.push_back(std::move(admitted));
}

void TarListings::start_more() {
  constexpr std::size_t kMostAtOnce = 32;
  for (; !waiting_.empty() && started_.size() < kMostAtOnce; waiting_.pop_front()) {
    const auto task = std::make_shared<std::packaged_task<TarVideos()>>(
        [file = waiting_.front(), cancel = cancel_] {
          const WaitScope scope([&] { cancel->check(); });
          return TarVideos(file, {});
        });
    if (started_.try_emplace(waiting_.front(), task->get_future()).second) {
      post_network_step([task] { (*task)(); });
    }
  }
}

TarVideos TarListings::take(const std::string& file, const Extent& extent) {
  start_more();
  auto listing = started_.extract(file);
  if (!listing) return {file, extent};
  WaitScope::wait(listing.mapped());
  return listing.mapped().get();
}

}  // namespace reelfeed
