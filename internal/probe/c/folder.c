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
bool folder_path_setting(const char *name, char *path) {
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

bool folder_find(void) { return folder_path_setting("RANKSCOPE_FOLDER", folder); }

bool folder_work_path(char *path, const char *name) { return format(path, PATH_MAX, "%s/.work/%s", folder, name); }

static bool read_link(const char *path, char *text) {
  ssize_t length = readlink(path, text, KEY_SIZE - 1);
  text[length < 0 ? 0 : length] = '\0';
  return length >= 0;
}

// Leaves in `agreed` the first value that anybody proposed at this path.
static bool propose(const char *path, const char *value, char *agreed) {
  if (read_link(path, agreed)) return true;
  if (symlink(value, path) == 0) return format(agreed, KEY_SIZE, "%s", value);
  return errno == EEXIST && read_link(path, agreed);
}

static int create(const char *path) { return open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666); }

// The name tells a reader elsewhere on which host the file is. internal/format/native knows it too.
static int create_in_scratch(int rank, char *path) {
  char scratch[PATH_MAX];
  if (!folder_path_setting("RANKSCOPE_SCRATCH", scratch)) return -1;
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
    char path[PATH_MAX];
    format(name, sizeof name, "launch-%d", number);
    if (!folder_work_path(path, name) || !propose(path, key, owner)) return -1;
    if (strcmp(owner, key) != 0) continue;
    if (!place_in_launch(number, rank, home)) return -1;
    int fd = scratch_fd < 0 ? create(home) : symlink(scratch_path, home) == 0 ? scratch_fd : -1;
    if (fd >= 0) launch = number;
    if (fd >= 0 || errno != EEXIST) return fd;
  }
  errno = EMLINK;
  return -1;
}

static int create_unplaced(char *home, char *path) {
  int fd = create_in_scratch(0, path);
  char name[NAME_SIZE];
  format(name, sizeof name, "early-%lx-%d-%ld", clock_identity(), getpid(), clock_ns(CLOCK_REALTIME));
  if (fd < 0 && folder_work_path(path, name)) fd = create(path);
  memcpy(home, path, PATH_MAX);
  return fd;
}

int folder_create_rank_file(int rank, int ranks, char *home, char *path) {
  if (rank == RANK_UNKNOWN) return create_unplaced(home, path);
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

// A signature is named by its rank and its balance.
static bool is_full(const char *list, int ranks, bool *balanced) {
  DIR *directory = opendir(list);
  if (!directory) return false;
  int count = 0;
  uint64_t sum = 0;
  for (const struct dirent *entry = readdir(directory); entry; entry = readdir(directory)) {
    const char *balance = strchr(entry->d_name, '+');
    count += balance != NULL;
    sum += balance ? strtoull(balance, NULL, 16) : 0;
  }
  closedir(directory);
  *balanced = sum == 0;
  return count == ranks;
}

struct meeting {
  char place[PATH_MAX], list[PATH_MAX], signature[PATH_MAX], verdict[PATH_MAX];
};

// Each rank signs a list. Rank 0 proposes "yes" when the list is full, and any rank that tires of waiting
// proposes "no". A rank that could not sign knows the answer already.
static bool meet(struct meeting *m, const char *purpose, int rank, int ranks, uint64_t balance) {
  bool fits = format(m->list, PATH_MAX, "%s/present-%s-%d", m->place, purpose, launch) &&
              format(m->signature, PATH_MAX, "%s/%d+%lx", m->list, rank, balance) &&
              format(m->verdict, PATH_MAX, "%s/all-present-%s-%d", m->place, purpose, launch);
  if (!fits) return false;
  mkdir(m->list, 0777);
  if (symlink("here", m->signature) != 0) return false;

  char verdict[KEY_SIZE];
  int64_t start = clock_ns(CLOCK_MONOTONIC);
  int64_t patience = 3000000000 + (int64_t)ranks * 2000000;
  for (useconds_t pause = 200; !read_link(m->verdict, verdict); pause += pause < 20000 ? pause / 2 : 0) {
    int64_t waited = clock_ns(CLOCK_MONOTONIC) - start;
    bool balanced = false;
    bool full = rank == 0 && is_full(m->list, ranks, &balanced);
    if ((full || waited > patience) && propose(m->verdict, full && balanced ? "yes" : "no", verdict)) break;
    if (waited > 10 * patience) return false;  // the file system has failed
    usleep(pause);
    close(open(m->place, O_RDONLY | O_CLOEXEC));  // makes NFS forget that the verdict was not there
  }
  return strcmp(verdict, "yes") == 0;
}

// The last to leave tidies up. A rank that comes after that can get only "no", as the others will not sign again.
static bool meet_in_working_directory(struct meeting *m, const char *purpose, int rank, int ranks, uint64_t balance) {
  char key[KEY_SIZE];
  job_key(ranks, key, sizeof key);
  if (!job_is_identified() || !format(m->place, PATH_MAX, ".rankscope-%016lx", mix_text(0, key))) return false;
  mkdir(m->place, 0777);
  bool agreed = meet(m, purpose, rank, ranks, balance);
  unlink(m->signature);
  if (rmdir(m->list) == 0) unlink(m->verdict);
  rmdir(m->place);
  return agreed;
}

bool folder_all_balance(const char *purpose, int rank, int ranks, uint64_t balance) {
  struct meeting meeting = {0};
  if (!folder[0]) return meet_in_working_directory(&meeting, purpose, rank, ranks, balance);
  return launch && folder_work_path(meeting.place, "") && meet(&meeting, purpose, rank, ranks, balance);
}

bool folder_all_present(const char *purpose, int rank, int ranks) {
  return folder_all_balance(purpose, rank, ranks, 0);
}

void warn_once_of(const char *topic, const char *pattern, ...) {
  static const char *latest_topic;  // for when the folder cannot be written
  const char *before = __atomic_exchange_n(&latest_topic, topic, __ATOMIC_RELAXED);
  if (before && strcmp(before, topic) == 0) return;
  char path[PATH_MAX];
  if (folder[0] && folder_work_path(path, topic) && symlink("yes", path) != 0 && errno == EEXIST) return;
  char message[1024];
  va_list values;
  va_start(values, pattern);
  vsnprintf(message, sizeof message, pattern, values);
  va_end(values);
  dprintf(STDERR_FILENO, "rankscope: %s\n", message);
}
