// Makes the file system misbehave for ranks' files: with -DNO_MAPPING it refuses to map them, and with
// -DROOM=N it is full once N bytes have been written to one.
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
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
ssize_t pwrite(int fd, const void *data, size_t length, off_t offset) {
  static size_t written;
  if (is_rank_file(fd) && (written += length) > ROOM) {
    errno = ENOSPC;
    return -1;
  }
  return pwrite64(fd, data, length, offset);
}
#endif
