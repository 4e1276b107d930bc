// No descriptor is kept open: a program may close it, and reuse its number for a file of its own.
#include "file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "folder.h"
#include "text.h"

enum { PIECE = 65536 };
// What a trace leaves free: a twentieth of the disk up to this much, and a little below a limit on the file's size.
enum { DISK_MARGIN = 256 << 20, DISK_MARGIN_SHARE = 20, LIMIT_MARGIN = 32768 };

static char home[PATH_MAX];  // in the run folder
static char path[PATH_MAX];  // the same, or where that links to
static ino_t inode;

// Writing past this limit raises SIGXFSZ.
static bool may_grow_to(off_t size) {
  struct rlimit limit;
  bool allowed = getrlimit(RLIMIT_FSIZE, &limit) != 0 || (rlim_t)size <= limit.rlim_cur;
  if (!allowed) errno = EFBIG;
  return allowed;
}

static int reopen(int access) {
  int fd = open(path, access | O_CLOEXEC);
  struct stat status;
  if (fd < 0 || (fstat(fd, &status) == 0 && status.st_ino == inode)) return fd;
  close(fd);
  errno = ESTALE;
  return -1;
}

bool file_create(int rank, int ranks, off_t size) {
  int fd = folder_create_rank_file(rank, ranks, home, path);
  if (fd < 0) return false;
  struct stat status;
  bool made = fstat(fd, &status) == 0 && may_grow_to(size) && ftruncate(fd, size) == 0;
  int cause = errno;
  close(fd);
  if (made) inode = status.st_ino;
  if (!made) file_remove();
  errno = cause;
  return made;
}

void file_remove(void) {
  unlink(path);
  if (strcmp(home, path) != 0) unlink(home);
}

bool file_move(int rank, int ranks) {
  static char new_home[PATH_MAX];
  static char new_path[PATH_MAX];
  int fd = folder_create_rank_file(rank, ranks, new_home, new_path);
  if (fd < 0) return false;
  close(fd);
  if (rename(path, new_path) != 0) return false;
  if (strcmp(home, path) != 0) unlink(home);
  memcpy(home, new_home, sizeof home);
  memcpy(path, new_path, sizeof path);
  return true;
}

static bool write_all(int fd, struct iovec *parts, int count, off_t offset) {
  size_t left = 0;
  for (int i = 0; i < count; i++) left += parts[i].iov_len;
  if (!may_grow_to(offset + (off_t)left)) return false;
  while (left > 0) {
    ssize_t written = pwritev(fd, parts, count, offset);
    if (written < 0 && errno != EINTR) return false;
    for (int i = 0; written > 0 && i < count; i++) {
      size_t part = parts[i].iov_len < (size_t)written ? parts[i].iov_len : (size_t)written;
      parts[i] = (struct iovec){(char *)parts[i].iov_base + part, parts[i].iov_len - part};
      written -= (ssize_t)part;
      offset += (off_t)part;
      left -= part;
    }
  }
  return true;
}

bool file_write_parts(struct iovec *parts, int count, off_t offset) {
  int fd = reopen(O_WRONLY);
  if (fd < 0) return false;
  bool written = write_all(fd, parts, count, offset);
  return close(fd) == 0 && written;
}

bool file_write(const void *data, size_t length, off_t offset) {
  return file_write_parts(&(struct iovec){(void *)data, length}, 1, offset);
}

bool file_write_zeros(size_t length, off_t offset) {
  static char zeros[PIECE];
  for (size_t done = 0; done < length; done += PIECE) {
    if (!file_write(zeros, length - done < PIECE ? length - done : PIECE, offset + (off_t)done)) return false;
  }
  return true;
}

void file_cut(off_t size) {
  int cause = errno;
  int fd = reopen(O_WRONLY);
  if (fd >= 0 && ftruncate(fd, size) != 0) file_warn_unwritable();
  if (fd >= 0) close(fd);
  errno = cause;
}

void *file_map(size_t length, off_t offset) {
  int fd = reopen(O_RDWR);
  if (fd < 0) return NULL;
  off_t skew = offset % sysconf(_SC_PAGESIZE);
  char *pages = mmap(NULL, length + skew, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset - skew);
  close(fd);
  if (pages == MAP_FAILED) return NULL;
  // Read-ahead would fill the page cache with the unused part, and on some file systems dirty it as well.
  madvise(pages, length + skew, MADV_RANDOM);
  return pages + skew;
}

// Asking is slow on a parallel file system, so we ask again only when the ranks may have used a quarter of the room.
bool file_has_room_for(off_t size, int ranks) {
  static off_t trusted_until;
  static off_t size_before;
  off_t growth = size_before ? size - size_before : 0;
  size_before = size;
  if (!may_grow_to(size + LIMIT_MARGIN)) return false;
  struct statvfs disk;
  if (size < trusted_until || statvfs(path, &disk) != 0 || disk.f_blocks == 0) return true;
  int64_t margin = (int64_t)(disk.f_blocks / DISK_MARGIN_SHARE * disk.f_frsize);
  int64_t room = (int64_t)(disk.f_bavail * disk.f_frsize) - (margin < DISK_MARGIN ? margin : DISK_MARGIN) - growth;
  int64_t share = room / 4 / ranks;
  trusted_until = size + (share < DISK_MARGIN ? share : DISK_MARGIN);
  errno = ENOSPC;
  return room > 0;
}

const char *file_home(void) { return home; }

// Closing a file is what makes NFS write back its mapped pages. A scratch disk is not seen at all, but its link is:
// that gets the present time, or time 0 when the rank has finished.
void file_show_progress(bool finished) {
  if (strcmp(home, path) == 0) {
    file_write(NULL, 0, 0);
  } else {
    utimensat(AT_FDCWD, home, finished ? (struct timespec[2]){{0}} : NULL, AT_SYMLINK_NOFOLLOW);
  }
}

static bool copy(int from, int to, off_t start, off_t end) {
  enum { BUFFER = 1 << 20 };
  void *buffer = mmap(NULL, BUFFER, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (buffer == MAP_FAILED) return false;
  while (start < end) {
    ssize_t length = pread(from, buffer, end - start < BUFFER ? end - start : BUFFER, start);
    if (length < 0 && errno == EINTR) continue;
    if (length <= 0 || !write_all(to, &(struct iovec){buffer, length}, 1, start)) break;
    start += length;
  }
  munmap(buffer, BUFFER);
  return start >= end;
}

bool file_bring_home(off_t hole_start, off_t hole_end, off_t size) {
  char partial[PATH_MAX];
  if (strcmp(home, path) == 0 || !format(partial, sizeof partial, "%s.part", home)) return false;
  int from = reopen(O_RDONLY);
  int to = from < 0 ? -1 : open(partial, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  struct stat status;
  bool moved = to >= 0 && fstat(to, &status) == 0 && copy(from, to, 0, hole_start) && copy(from, to, hole_end, size);
  if (from >= 0) close(from);
  moved = to >= 0 && close(to) == 0 && moved && rename(partial, home) == 0;
  if (!moved) {
    warn_once("cannot move %s to the run folder: %s. It stays where it is.", path, strerror(errno));
    unlink(partial);
    return false;
  }
  unlink(path);
  memcpy(path, home, sizeof path);
  inode = status.st_ino;
  return true;
}

void file_warn_unwritable(void) {
  const char *cure =
      errno == EFBIG ? "Raise `ulimit -f`" : "Give -o a folder that has room and that all hosts can write to";
  warn_once("cannot write %s: %s. The job goes on, but its profile will have gaps. %s.",
            path[0] ? path : "to the run folder", strerror(errno), cure);
}
