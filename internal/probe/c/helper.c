#include "helper.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "entry.h"
#include "folder.h"
#include "text.h"

enum { GIFT_FD = 3, STACK_SIZE = 256 * 1024 };

// No exit status reaches us, so a helper ends its messages with one of these. internal/cli/mitos.go knows them too.
enum { SUCCEEDED = 0, FAILED = 1 };

struct birth {
  const char *program;
  const char *const *arguments;
  posix_spawn_file_actions_t files;
  char **environment;
  int error;
};

// This runs in a process between the rank and the helper, which shares the rank's memory and ends at once.
static int give_birth(void *data) {
  struct birth *birth = data;
  cpu_set_t anywhere;
  memset(&anywhere, 0xff, sizeof anywhere);
  sched_setaffinity(0, sizeof anywhere, &anywhere);
  setsid();
  posix_spawnattr_t attributes;
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  birth->error = posix_spawn(NULL, birth->program, &birth->files, &attributes, (char *const *)birth->arguments,
                             birth->environment);
  return 0;
}

// The program sees no child: the process in between sends no SIGCHLD, and a plain wait does not find it.
int helper_start(const char *program, const char *const *arguments, int gift) {
  char request[128];
  format(request, sizeof request, "RANKSCOPE_SAMPLE=%s", getenv("RANKSCOPE_SAMPLE"));
  struct birth birth = {program, arguments, .environment = (char *[]){request, "GOMAXPROCS=2", NULL}, .error = ECHILD};
  int copy = fcntl(gift, F_DUPFD_CLOEXEC, GIFT_FD + 1);
  char *stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (copy < 0 || stack == MAP_FAILED) {
    birth.error = copy < 0 ? EMFILE : ENOMEM;
  } else {
    posix_spawn_file_actions_init(&birth.files);
    posix_spawn_file_actions_adddup2(&birth.files, copy, GIFT_FD);
    for (int fd = 0; fd < GIFT_FD; fd++) posix_spawn_file_actions_addopen(&birth.files, fd, "/dev/null", O_RDWR, 0);
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t between = clone(give_birth, stack + STACK_SIZE, CLONE_VM | CLONE_VFORK, &birth);
    if (between < 0) birth.error = errno;
    if (between > 0) waitpid(between, NULL, __WALL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    posix_spawn_file_actions_destroy(&birth.files);
  }
  if (copy >= 0) close(copy);
  if (stack != MAP_FAILED) munmap(stack, STACK_SIZE);
  return birth.error;
}

// Passes a helper's messages on to stderr, and returns how it ended.
static int relay(int fd) {
  char text[4096];
  for (ssize_t length; (length = TEMP_FAILURE_RETRY(read(fd, text, sizeof text))) > 0;) {
    unsigned char last = text[length - 1];
    dprintf(STDERR_FILENO, "%.*s", (int)length - (last <= FAILED), text);
    if (last <= FAILED) return last;
  }
  dprintf(STDERR_FILENO,
          "rankscope: the process that writes the samples' folder was killed, or is of an older version\n");
  return FAILED;
}

int rankscope_probe_run_helper(const char *const *arguments) {
  int saved_errno = errno;
  char program[PATH_MAX];
  int ends[2] = {-1, -1};
  folder_path_setting("RANKSCOPE_PROGRAM", program);
  int error = pipe2(ends, O_CLOEXEC) == 0 ? helper_start(program, arguments, ends[1]) : errno;
  if (ends[1] >= 0) close(ends[1]);
  if (error)
    warn_once_of("no-helper", "cannot start %.600s to write the samples' folder: %s", program, strerror(error));
  int outcome = error ? FAILED : relay(ends[0]);
  if (ends[0] >= 0) close(ends[0]);
  errno = saved_errno;
  return outcome;
}
