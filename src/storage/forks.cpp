#include "storage/forks.hpp"

#include <pthread.h>

namespace reelfeed {
namespace {

std::atomic<std::uint64_t> forks_begun{0};
std::atomic<std::uint64_t> forks_ended{0};
std::atomic<std::uint64_t> ancestors{0};

[[maybe_unused]] const int kForksAreCounted =
    pthread_atfork([] { ++forks_begun; }, [] { ++forks_ended; },
                   [] {
                     forks_ended = forks_begun.load();
                     ++ancestors;
                   });

}  // namespace

std::uint64_t process_generation() { return ancestors; }

ForkWatch::ForkWatch() : ended_(forks_ended) {}

bool ForkWatch::forked() const { return forks_begun != ended_; }

}  // namespace reelfeed
