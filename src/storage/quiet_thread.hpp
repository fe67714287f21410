#pragma once
#include <pthread.h>

#include <csignal>
#include <ctime>
#include <thread>

namespace reelfeed {

/// A thread that leaves the process's signals to the program's own threads.
template <typename Work>
std::thread quiet_thread(const char* name, Work work) {
  return std::thread([name, work = std::move(work)]() mutable {
    sigset_t signals;
    sigfillset(&signals);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&signals, fault);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    pthread_setname_np(pthread_self(), name);
    work();
  });
}

inline double cpu_seconds_of(std::thread& thread) {
  clockid_t clock = 0;
  timespec time{};
  if (pthread_getcpuclockid(thread.native_handle(), &clock) == 0) clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

}  // namespace reelfeed
