// Agreement rests on one operation: creating a symbolic link is atomic, on network file systems too, and gives
// the link its text in the same step. Of several proposals the first wins, and all the others can read it.
#include "folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "clock.h"
#include "job.h"
#include "text.h"

enum { LAUNCH_LIMIT = 100000, NAME_SIZE = 64, KEY_SIZE = 512 };

static char folder[PATH_MAX];
static int launch;  // from 1; 0 until this rank has its file

// Paths are percent-encoded, because launchers split and quote what they pass on in ways of their own.
static bool path_setting(const char *name, char *path) {
  const char *encoded = getenv(name);
  size_t length = 0;
  for (; encoded && *encoded && length + 1 < PATH_MAX; encoded++) {
    char c = *encoded;
    if (c == '%' && encoded[1] && encoded[2]) {
      c = (char)strtol((char[]){encoded[1], encoded[2], '\0'}, NULL, 16);
      encoded += 2;
    }
    path[length++] = c;
  }
  path[length] = '\0';
  return length > 0;
}

bool folder_find(void) { return path_setting("RANKSCOPE_FOLDER", folder); }

static bool work_path(char *path, const char *name) { return format(path, PATH_MAX, "%s/.work/%s", folder, name); }

static bool read_link(const char *path, char *text) {
  ssize_t length = readlink(path, text, KEY_SIZE - 1);
  text[length < 0 ? 0 : length] = '\0';
  return length >= 0;
}

// Leaves in `agreed` the first value that anybody proposed under this name.
static bool propose(const char *name, const char *value, char *agreed) {
  char path[PATH_MAX];
  if (!work_path(path, name)) return false;
  if (read_link(path, agreed)) return true;
  if (symlink(value, path) == 0) return format(agreed, KEY_SIZE, "%s", value);
  return errno == EEXIST && read_link(path, agreed);
}

static int create(const char *path) { return open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666); }

// The name tells a reader elsewhere on which host the file is. internal/format/native knows it too.
static int create_in_scratch(int rank, char *path) {
  char scratch[PATH_MAX];
  if (!path_setting("RANKSCOPE_SCRATCH", scratch)) return -1;
  for (char *slash = scratch; slash;) {
    slash = strchr(slash + 1, '/');
    if (slash) *slash = '\0';
    mkdir(scratch, 0777);
    if (slash) *slash = '/';
  }
  struct utsname system = {0};
  uname(&system);
  bool fits = format(path, PATH_MAX, "%s/rankscope-%d-%d-%ld@%s", scratch, rank, getpid(), clock_ns(CLOCK_REALTIME),
                     system.nodename);
  int fd = fits ? create(path) : -1;
  if (fd < 0)
    warn_once_of("no-scratch", "cannot write to %s on %s: %s. Ranks there record in the run folder.", scratch,
                 system.nodename, strerror(errno));
  return fd;
}

static bool place_in_launch(int number, int rank, char *home) {
  char top[PATH_MAX];
  bool fits = number == 1 ? format(top, sizeof top, "%s", folder) : format(top, sizeof top, "%s/%d", folder, number);
  if (!fits || !format(home, PATH_MAX, "%s/ranks", top)) return false;
  mkdir(top, 0777);
  return (mkdir(home, 0777) == 0 || errno == EEXIST) && format(home, PATH_MAX, "%s/ranks/%d.rank", top, rank);
}

// A launch takes the first number that is free or has its key. Should the key repeat, as it does under a
// launcher that we do not know, each rank finds its file taken and all move on alike.
static int claim_place(int rank, int ranks, char *home, const char *scratch_path, int scratch_fd) {
  char key[KEY_SIZE];
  job_key(ranks, key, sizeof key);
  for (int number = 1; number <= LAUNCH_LIMIT; number++) {
    char name[NAME_SIZE];
    char owner[KEY_SIZE];
    format(name, sizeof name, "launch-%d", number);
    if (!propose(name, key, owner)) return -1;
    if (strcmp(owner, key) != 0) continue;
    if (!place_in_launch(number, rank, home)) return -1;
    int fd = scratch_fd < 0 ? create(home) : symlink(scratch_path, home) == 0 ? scratch_fd : -1;
    if (fd >= 0) launch = number;
    if (fd >= 0 || errno != EEXIST) return fd;
  }
  errno = EMLINK;
  return -1;
}

int folder_create_rank_file(int rank, int ranks, char *home, char *path) {
  int scratch_fd = create_in_scratch(rank, path);
  int fd = claim_place(rank, ranks, home, path, scratch_fd);
  int cause = errno;
  if (fd < 0 && scratch_fd >= 0) {
    close(scratch_fd);
    unlink(path);
  }
  if (fd < 0 || scratch_fd < 0) memcpy(path, home, PATH_MAX);
  errno = cause;
  return fd;
}

static int count_entries(const char *path) {
  DIR *directory = opendir(path);
  if (!directory) return 0;
  int count = 0;
  for (const struct dirent *entry = readdir(directory); entry; entry = readdir(directory)) {
    count += entry->d_name[0] != '.';
  }
  closedir(directory);
  return count;
}

// Each rank signs a list. Rank 0 proposes "yes" when the list is full, and any rank that tires of waiting
// proposes "no". A rank that could not sign knows the answer already.
bool folder_all_present(const char *purpose, int rank, int ranks) {
  char name[NAME_SIZE];
  char list[PATH_MAX];
  char path[PATH_MAX];
  format(name, sizeof name, "present-%s-%d", purpose, launch);
  if (!launch || !work_path(list, name) || !format(path, sizeof path, "%s/%d", list, rank)) return false;
  mkdir(list, 0777);
  if (symlink("here", path) != 0) return false;

  format(name, sizeof name, "all-present-%s-%d", purpose, launch);
  work_path(path, name);
  char work[PATH_MAX];
  work_path(work, "");
  char verdict[KEY_SIZE];
  int64_t start = clock_ns(CLOCK_MONOTONIC);
  int64_t patience = 3000000000 + (int64_t)ranks * 2000000;
  for (useconds_t pause = 200; !read_link(path, verdict); pause += pause < 20000 ? pause / 2 : 0) {
    int64_t waited = clock_ns(CLOCK_MONOTONIC) - start;
    bool full = rank == 0 && count_entries(list) == ranks;
    if ((full || waited > patience) && propose(name, full ? "yes" : "no", verdict)) break;
    if (waited > 10 * patience) return false;  // the file system has failed
    usleep(pause);
    close(open(work, O_RDONLY | O_CLOEXEC));  // makes NFS forget that the verdict was not there
  }
  return strcmp(verdict, "yes") == 0;
}

void warn_once_of(const char *topic, const char *pattern, ...) {
  static const char *latest_topic;  // for when the folder cannot be written
  const char *before = __atomic_exchange_n(&latest_topic, topic, __ATOMIC_RELAXED);
  if (before && strcmp(before, topic) == 0) return;
  char path[PATH_MAX];
  if (folder[0] && work_path(path, topic) && symlink("yes", path) != 0 && errno == EEXIST) return;
  char message[1024];
  va_list values;
  va_start(values, pattern);
  vsnprintf(message, sizeof message, pattern, values);
  va_end(values);
  dprintf(STDERR_FILENO, "rankscope: %s\n", message);
}
