// Makes the file system misbehave for ranks' files: with -DNO_MAPPING it refuses to map them, and with
// -DROOM=N it is full once N bytes have been written to one. With -DFATAL_HALVES=N the process is killed when it has
// written so many halves of its third block of events.
#define _GNU_SOURCE
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

static int is_rank_file(int fd) {
  char link[64];
  char path[4096] = "";
  snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
  return fd >= 0 && readlink(link, path, sizeof path - 1) > 0 && strstr(path, ".rank");
}

#ifdef NO_MAPPING
void *mmap(void *address, size_t length, int protection, int flags, int fd, off_t offset) {
  if (is_rank_file(fd)) {
    errno = ENODEV;
    return MAP_FAILED;
  }
  return mmap64(address, length, protection, flags, fd, offset);
}
#else
static size_t length_of(const struct iovec *parts, int count) {
  size_t length = 0;
  for (int i = 0; i < count; i++) length += parts[i].iov_len;
  return length;
}

ssize_t pwritev(int fd, const struct iovec *parts, int count, off_t offset) {
  size_t length = is_rank_file(fd) ? length_of(parts, count) : 0;
#ifdef FATAL_HALVES
  static int blocks;
  if (length > 100000 && ++blocks == 3 && pwritev64(fd, parts, count, offset) > 0 &&
      ftruncate(fd, offset + length * FATAL_HALVES / 2) == 0)
    raise(SIGKILL);
#else
  static size_t written;
  if (length > 0 && (written += length) > ROOM) {
    errno = ENOSPC;
    return -1;
  }
#endif
  return pwritev64(fd, parts, count, offset);
}
#endif
