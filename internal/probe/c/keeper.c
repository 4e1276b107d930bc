#include "keeper.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

// MPICH's launcher kills the other ranks as soon as a dying one's PMI socket closes, and their ends may show before
// its own. The kernel closes a dying process's highest descriptor first, so one above that socket tells the keeper in
// time.
static void hold_until_death(int fd) {
  const char *text = getenv("PMI_FD");
  long pmi = text ? strtol(text, NULL, 10) : -1;
  if (pmi > STDERR_FILENO && pmi < 1 << 20 && shutdown(fd, SHUT_WR) == 0) fcntl(fd, F_DUPFD_CLOEXEC, (int)pmi + 1);
}

void keeper_greet(const char *rank_file) {
  const char *name = getenv("RANKSCOPE_KEEPER");
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  size_t length = name ? strlen(name) : 0;
  if (length == 0 || length >= sizeof address.sun_path) return;
  memcpy(address.sun_path + 1, name, length);  // a leading NUL makes it an abstract name
  int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (fd < 0) return;
  if (connect(fd, (struct sockaddr *)&address, offsetof(struct sockaddr_un, sun_path) + 1 + length) == 0) {
    send(fd, rank_file, strlen(rank_file), MSG_NOSIGNAL);
    hold_until_death(fd);
  }
  close(fd);
}
