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
#include <unistd.h>

#include "clock.h"
#include "job.h"
#include "text.h"

enum { LAUNCH_LIMIT = 100000, NAME_SIZE = 64, KEY_SIZE = 512 };

static char folder[PATH_MAX];
static int launch;  // from 1; 0 until this rank has its file

// The path is percent-encoded, because launchers split and quote what they pass on in ways of their own.
bool folder_find(void) {
  const char *encoded = getenv("RANKSCOPE_FOLDER");
  size_t length = 0;
  for (; encoded && *encoded && length + 1 < sizeof folder; encoded++) {
    char c = *encoded;
    if (c == '%' && encoded[1] && encoded[2]) {
      c = (char)strtol((char[]){encoded[1], encoded[2], '\0'}, NULL, 16);
      encoded += 2;
    }
    folder[length++] = c;
  }
  folder[length] = '\0';
  return length > 0;
}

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

static int create_in_launch(int number, int rank, char *path, size_t size) {
  char home[PATH_MAX];
  bool fits =
      number == 1 ? format(home, sizeof home, "%s", folder) : format(home, sizeof home, "%s/%d", folder, number);
  if (!fits || !format(path, size, "%s/ranks", home)) return -1;
  mkdir(home, 0777);
  if (mkdir(path, 0777) != 0 && errno != EEXIST) return -1;
  if (!format(path, size, "%s/ranks/%d.rank", home, rank)) return -1;
  return open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

// A launch takes the first number that is free or has its key. Should the key repeat, as it does under a
// launcher that we do not know, each rank finds its file taken and all move on alike.
int folder_create_rank_file(int rank, int ranks, char *path, size_t size) {
  char key[KEY_SIZE];
  job_key(ranks, key, sizeof key);
  for (int number = 1; number <= LAUNCH_LIMIT; number++) {
    char name[NAME_SIZE];
    char owner[KEY_SIZE];
    format(name, sizeof name, "launch-%d", number);
    if (!propose(name, key, owner)) return -1;
    if (strcmp(owner, key) != 0) continue;
    int fd = create_in_launch(number, rank, path, size);
    if (fd >= 0) launch = number;
    if (fd >= 0 || errno != EEXIST) return fd;
  }
  errno = EMLINK;
  return -1;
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
bool folder_all_present(int rank, int ranks) {
  char name[NAME_SIZE];
  char list[PATH_MAX];
  char path[PATH_MAX];
  format(name, sizeof name, "present-%d", launch);
  if (!launch || !work_path(list, name) || !format(path, sizeof path, "%s/%d", list, rank)) return false;
  mkdir(list, 0777);
  if (symlink("here", path) != 0) return false;

  format(name, sizeof name, "all-present-%d", launch);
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

void warn_once(const char *pattern, ...) {
  static bool warned;
  if (__atomic_exchange_n(&warned, true, __ATOMIC_RELAXED)) return;
  char path[PATH_MAX];
  if (folder[0] && work_path(path, "warned") && symlink("yes", path) != 0 && errno == EEXIST) return;
  char message[1024];
  va_list values;
  va_start(values, pattern);
  vsnprintf(message, sizeof message, pattern, values);
  va_end(values);
  dprintf(STDERR_FILENO, "rankscope: %s\n", message);
}
