#include "world.h"

#include <pthread.h>
#include <stdlib.h>

#include "abi.h"
#include "layout.h"

// A group dies with the session that it came from, so each open session has its own.
struct member {
  struct member *next;
  word session;
  word group;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct member *members;
static uint32_t endings;

void world_join(word session) {
  struct member *member = calloc(1, sizeof *member);
  bool found =
      member && (session == WORLD_MODEL ? mpi.Comm_group(abi.comm_world.value, &member->group)
                                        : mpi.Group_from_session_pset(session, "mpi://WORLD", &member->group)) == 0;
  pthread_mutex_lock(&lock);
  if (found) {
    member->session = session;
    member->next = members;
    members = member;
  } else {
    free(member);
  }
  pthread_mutex_unlock(&lock);
}

void world_leave(word session) {
  pthread_mutex_lock(&lock);
  STORE(endings, endings + 1);
  struct member **link = &members;
  while (*link && (*link)->session != session) link = &(*link)->next;
  struct member *member = *link;
  if (member) {
    *link = member->next;
    mpi.Group_free(&member->group);
    free(member);
  }
  pthread_mutex_unlock(&lock);
}

uint32_t world_endings(void) { return LOAD(endings); }

bool world_is_open(void) { return LOAD(members) != NULL; }

bool world_position(int *rank, int *ranks) {
  pthread_mutex_lock(&lock);
  bool known = members && mpi.Group_rank(members->group, rank) == 0 && mpi.Group_size(members->group, ranks) == 0;
  pthread_mutex_unlock(&lock);
  return known;
}

uint32_t world_translate(word group, int rank) {
  int translated = ABI_UNDEFINED;
  pthread_mutex_lock(&lock);
  if (members) mpi.Group_translate_ranks(group, 1, &rank, members->group, &translated);
  pthread_mutex_unlock(&lock);
  return translated < 0 ? PEER_FOREIGN : (uint32_t)translated;
}
