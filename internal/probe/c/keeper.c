#include "keeper.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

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
  }
  close(fd);
}
