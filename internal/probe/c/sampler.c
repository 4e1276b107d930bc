// Whichever rank binds the host's socket starts the sampler, and hands it the socket. The others' calls queue there
// until it answers. A sampler ends with its last rank, so a call that it cuts off is made again.
#include "sampler.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "folder.h"
#include "text.h"

enum { LISTENER_FD = 3, PATIENCE_S = 20, TRIES = 200, STACK_SIZE = 256 * 1024 };

struct birth {
  const char *program;
  posix_spawn_file_actions_t files;
  char **environment;
  int error;
};

// This runs in a process between the rank and the sampler, which shares the rank's memory and ends at once.
static int give_birth(void *data) {
  struct birth *birth = data;
  cpu_set_t anywhere;
  memset(&anywhere, 0xff, sizeof anywhere);
  sched_setaffinity(0, sizeof anywhere, &anywhere);
  setsid();
  char *arguments[] = {"rankscope", "run", "--as-sampler", NULL};
  posix_spawnattr_t attributes;
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  birth->error = posix_spawn(NULL, birth->program, &birth->files, &attributes, arguments, birth->environment);
  return 0;
}

// The program sees no child: the process in between sends no SIGCHLD, and a plain wait does not find it.
static int start_sampler(const char *program, int listener) {
  char request[128];
  format(request, sizeof request, "RANKSCOPE_SAMPLE=%s", getenv("RANKSCOPE_SAMPLE"));
  struct birth birth = {program, .environment = (char *[]){request, "GOMAXPROCS=2", NULL}, .error = ECHILD};
  int copy = fcntl(listener, F_DUPFD_CLOEXEC, LISTENER_FD + 1);
  char *stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (copy < 0 || stack == MAP_FAILED) {
    birth.error = copy < 0 ? EMFILE : ENOMEM;
  } else {
    posix_spawn_file_actions_init(&birth.files);
    posix_spawn_file_actions_adddup2(&birth.files, copy, LISTENER_FD);
    for (int fd = 0; fd < LISTENER_FD; fd++) posix_spawn_file_actions_addopen(&birth.files, fd, "/dev/null", O_RDWR, 0);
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

// A sampler knows processes by their ids, so each container has its own.
static socklen_t name_socket(struct sockaddr_un *address) {
  struct stat space = {0};
  stat("/proc/self/ns/pid", &space);
  *address = (struct sockaddr_un){.sun_family = AF_UNIX};
  format(address->sun_path + 1, sizeof address->sun_path - 1, "rankscope-sampler-%d-%lx-%lx", geteuid(), space.st_ino,
         mix_text(0, getenv("RANKSCOPE_FOLDER")));
  return offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address->sun_path + 1);
}

static void *map_shared(int fd, size_t size) {
  void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  close(fd);
  if (pages != MAP_FAILED) madvise(pages, size, MADV_DONTDUMP);
  return pages == MAP_FAILED ? NULL : pages;
}

static bool fail(struct welcome *welcome, const char *what, int error) {
  const char *cure = error == EMFILE ? " Raise `ulimit -n`." : error == ENOMEM ? " Raise `ulimit -v`." : "";
  format(welcome->message, sizeof welcome->message, "%s: %s.%s", what, strerror(error), cure);
  return true;
}

// False if the sampler has hung up.
static bool hear(int fd, struct welcome *welcome) {
  struct ucred peer = {0};
  if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) != 0 || peer.uid != geteuid())
    return fail(welcome, "another user has the sampler's socket", EPERM);
  int fds[2];
  _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fds)];
  struct msghdr answer = {.msg_iov = &(struct iovec){welcome->message, sizeof welcome->message - 1},
                          .msg_iovlen = 1,
                          .msg_control = control,
                          .msg_controllen = sizeof control};
  ssize_t length = TEMP_FAILURE_RETRY(recvmsg(fd, &answer, MSG_CMSG_CLOEXEC));
  if (length < 0 && errno == EAGAIN) return fail(welcome, "the sampler does not answer", ETIMEDOUT);
  if (length <= 0) return false;
  welcome->message[length] = '\0';
  const struct cmsghdr *rights = CMSG_FIRSTHDR(&answer);
  size_t size = rights ? rights->cmsg_len - CMSG_LEN(0) : 0;
  if (size) memcpy(fds, CMSG_DATA(rights), size < sizeof fds ? size : sizeof fds);
  if (size == sizeof *fds) close(fds[0]);
  if (answer.msg_flags & MSG_CTRUNC) return fail(welcome, "cannot share memory with the sampler", EMFILE);
  if (size != sizeof fds) return true;
  welcome->bell = map_shared(fds[1], sizeof *welcome->bell);
  welcome->channel = map_shared(fds[0], sizeof(struct channel) + LANES * sizeof(struct lane));
  if (welcome->bell && welcome->channel) return true;
  welcome->channel = NULL;
  return fail(welcome, "cannot share memory with the sampler", ENOMEM);
}

// False if it is worth another try.
static bool try_to_join(int fd, int listener, struct welcome *welcome, int *births) {
  struct sockaddr_un address;
  socklen_t length = name_socket(&address);
  if (fd < 0 || listener < 0) return fail(welcome, "cannot reach the sampler", errno);
  bool first = bind(listener, (struct sockaddr *)&address, length) == 0 && listen(listener, 1 << 16) == 0;
  for (int option = SO_RCVTIMEO; option <= SO_SNDTIMEO; option++)
    setsockopt(fd, SOL_SOCKET, option, &(struct timeval){PATIENCE_S, 0}, sizeof(struct timeval));
  if (connect(fd, (struct sockaddr *)&address, length) != 0) return false;
  if (!first) return hear(fd, welcome);

  static char program[PATH_MAX];
  folder_path_setting("RANKSCOPE_PROGRAM", program);
  int error = ++*births > 3 ? ECHILD : start_sampler(program, listener);
  if (error) {
    format(welcome->message, sizeof welcome->message,
           "cannot start the sampler, %.600s: %s. Give -o a folder from which all hosts may run programs, or put "
           "`rankscope run` after the launcher.",
           program, error == ECHILD ? "it ends at once" : strerror(error));
    return true;
  }
  dup3(fd, listener, O_CLOEXEC);  // with our copy of the socket open, the sampler's end would not show
  return hear(fd, welcome);
}

void sampler_join(struct welcome *welcome) {
  int births = 0;
  for (int i = 0; i < TRIES; i++) {
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    bool done = try_to_join(fd, listener, welcome, &births);
    if (fd >= 0) close(fd);
    if (listener >= 0) close(listener);
    if (done) return;
    usleep(5000);
  }
  fail(welcome, "cannot reach the sampler", ECONNREFUSED);
}
