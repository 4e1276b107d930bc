// Whichever rank binds the host's socket starts the sampler, and hands it the socket. The others' calls queue there
// until it answers. A sampler ends with its last rank, so a call that it cuts off is made again.
#include "sampler.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "folder.h"
#include "helper.h"
#include "text.h"

enum { PATIENCE_S = 20, TRIES = 200 };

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

// The sampler inherits the rank's limits, and Go's runtime ends at once if it cannot reserve its addresses.
static const char *cure_for_birth(int error) {
  struct rlimit addresses = {RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &addresses);
  if (error == ENOMEM || (error == ECHILD && addresses.rlim_cur != RLIM_INFINITY))
    return "Raise `ulimit -v`: it reserves about 1 GB of addresses.";
  if (error == EMFILE) return "Raise `ulimit -n`.";
  if (error == EAGAIN) return "Raise `ulimit -u`, or the job's limit on processes.";
  return "Give -o a folder from which all hosts may run programs, or put `rankscope run` after the launcher.";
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
  static const char *const arguments[] = {"rankscope", "run", "--as-sampler", NULL};
  int error = ++*births > 3 ? ECHILD : helper_start(program, arguments, listener);
  if (error) {
    format(welcome->message, sizeof welcome->message, "cannot start the sampler, %.600s: %s. %s", program,
           error == ECHILD ? "it ends at once" : strerror(error), cure_for_birth(error));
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
