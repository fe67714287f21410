// Preloaded into a process, this stops it with SIGSTOP at one rename. stopping.py explains its use.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/// Called before and after each rename. The lock keeps other threads from passing the last moment.
static void count_moment(const char* name) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  static int moments = 0;
  if (fnmatch(getenv("STOP_PATTERN"), name, 0) != 0) return;
  const int error = errno;
  pthread_mutex_lock(&mutex);
  if (moments++ == atoi(getenv("STOP_MOMENT"))) raise(SIGSTOP);
  pthread_mutex_unlock(&mutex);
  errno = error;
}

int renameat2(int from_folder, const char* from, int to_folder, const char* to, unsigned flags) {
  count_moment(to);
  const int result = syscall(SYS_renameat2, from_folder, from, to_folder, to, flags);
  count_moment(to);
  return result;
}

int rename(const char* from, const char* to) { return renameat2(AT_FDCWD, from, AT_FDCWD, to, 0); }
