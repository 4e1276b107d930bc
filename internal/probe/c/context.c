// The library is never called under the lock: it may be inside a callback that wants the lock too.
#include "context.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "need.h"
#include "tape.h"
#include "world.h"

enum { BUCKETS = 1024, LISTED_LIMIT = 4096 };
// Translating a rank takes Open MPI a search through the world, so a larger group is known by a sample of this size.
enum { MEMBER_SAMPLE = 1024 };

struct context world_context = {
    .identity = WORLD_IDENTITY, .record = &world_context.unlisted, .handle = -1, .op = OP_NEW_COMM, .like_world = true};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct context *buckets[BUCKETS];
static struct context *unused;
static struct pool pool = {.left = LISTED_LIMIT};

// Needs the lock.
static void list(struct thread *thread, struct context *context) {
  uint16_t number = pool_take(&pool, thread);
  struct record *record = number ? &records[number] : &context->unlisted;
  *record = (struct record){
      .site = context->identity, .step = context->marks | context->op << CONTEXT_OP_SHIFT, .amount = context->size};
  STORE(record->tag, tag_of(KIND_CONTEXT, context->member));
  context->record = record;
}

void context_join_world(struct thread *thread) {
  world_context.size = world_context.partners = header->ranks;
  world_context.member = header->rank;
  pthread_mutex_lock(&lock);
  list(thread, &world_context);
  pthread_mutex_unlock(&lock);
  world_context.handle = abi.comm_world.value;
  context_adopt(thread, abi.comm_self.value);
}

// The link that leads to a handle's context, or the null one at the end of its chain. Needs the lock.
static struct context **link_to(word handle) {
  struct context **link = &buckets[hash(handle) % BUCKETS];
  while (*link && (*link)->handle != handle) link = &(*link)->next;
  return link;
}

struct context *context_search(struct fact *fact, word handle) {
  pthread_mutex_lock(&lock);
  struct context *context = *link_to(handle);
  if (context) remember(fact, handle, QUESTION_CONTEXT, (int64_t)context);
  pthread_mutex_unlock(&lock);
  return context;
}

static uint64_t balance_of(const struct context *context) {
  bool leads = context->member == 0 && !(context->marks & MARK_SECOND_GROUP);
  return mix(context->identity, context->record->count) * (leads ? (uint64_t)context->size - 1 : UINT64_MAX);
}

uint64_t context_balance(void) {
  pthread_mutex_lock(&lock);
  uint64_t balance = world_context.size ? balance_of(&world_context) : 0;
  for (int i = 0; i < BUCKETS; i++) {
    for (const struct context *context = buckets[i]; context; context = context->next) balance += balance_of(context);
  }
  pthread_mutex_unlock(&lock);
  return balance;
}

// How many contexts have had this key before, or -1 if there are too many keys to tell. Needs the lock.
static int64_t count_likes(uint64_t key) {
  enum { SLOTS = 131072 };
  static uint64_t keys[SLOTS];
  static uint32_t counts[SLOTS];
  static uint32_t used;
  uint32_t slot = key % SLOTS;
  while (counts[slot] && keys[slot] != key) slot = (slot + 1) % SLOTS;
  if (!counts[slot] && used == SLOTS / 2) return -1;
  used += !counts[slot];
  keys[slot] = key;
  return counts[slot]++;
}

struct side {
  int size;
  uint32_t leader;
  uint64_t members;  // a hash
};

static struct side describe_side(word comm, bool remote, int most_members) {
  struct side side = {0};
  word group = comm_group(comm, remote);
  // MPICH 5 leaves the ranks that a topology has no place for in its group.
  (remote ? mpi.Comm_remote_size : mpi.Comm_size)(comm, &side.size);
  int sample = side.size < most_members ? side.size : most_members;
  side.members = side.size;
  for (int i = sample - 1; i >= 0; i--) {
    side.leader = world_translate(group, (int)((int64_t)i * side.size / sample));
    side.members = mix(side.members, side.leader);
  }
  mpi.Group_free(&group);
  return side;
}

// Fills in what the library knows, and returns a hash of the members that is the same on both sides.
static uint64_t describe(struct context *context, int most_members) {
  struct side local = describe_side(context->handle, false, most_members);
  mpi.Comm_rank(context->handle, &context->member);
  context->size = context->partners = local.size;
  if (!comm_is_inter(context->handle)) return local.members;
  struct side remote = describe_side(context->handle, true, most_members);
  context->size += remote.size;
  context->partners = remote.size;
  context->marks |= MARK_INTER | (local.leader > remote.leader ? MARK_SECOND_GROUP : 0);
  return local.members + remote.members;
}

static struct context *create(struct thread *thread, struct context made, struct birth birth) {
  context_forget(made.handle);  // in case we missed its end
  const struct context *parent = birth.parent;
  uint64_t key = mix(parent ? parent->identity : 0, birth.numbered ? birth.number : birth.salt);
  if (parent && birth.copies_parent) {
    made.size = parent->size;
    made.member = parent->member;
    made.partners = parent->partners;
    made.marks = parent->marks;
    made.like_world = parent->like_world;
  } else {
    key = mix(key, describe(&made, birth.numbered ? 1 : MEMBER_SAMPLE));
  }

  pthread_mutex_lock(&lock);
  int64_t likes = birth.numbered ? 0 : count_likes(key);
  if (likes < 0) made.marks |= MARK_GUESSED;
  // The top bit keeps it apart from every handle, with which it shares the cache of facts.
  made.identity = (birth.numbered ? key : mix(~key, likes < 0 ? 0 : likes)) | 1ULL << 63;
  struct context *context = unused ? unused : calloc(1, sizeof *context);
  if (context) {
    unused = context->next;
    made.exposure = (struct epoch){context->exposure.ranks, 0, context->exposure.capacity};
    made.access = (struct epoch){context->access.ranks, 0, context->access.capacity};
    *context = made;
    list(thread, context);
    *link_to(context->handle) = context;
  }
  pthread_mutex_unlock(&lock);
  if (!context) run_out_of_memory();
  return context;
}

struct context *context_create(struct thread *thread, word handle, struct birth birth) {
  return create(thread, (struct context){.handle = handle, .op = birth.op, .users = 1}, birth);
}

struct context *context_adopt(struct thread *thread, word comm) {
  static pthread_mutex_t adopting = PTHREAD_MUTEX_INITIALIZER;  // two threads may meet it at once
  if (is_null_comm(comm)) return NULL;
  int saved_errno = errno;
  pthread_mutex_lock(&adopting);
  struct context *context = context_find(thread, comm);
  if (!context) {
    struct context made = {
        .handle = comm, .op = OP_NEW_COMM, .users = 1, .marks = comm == abi.comm_self.value ? 0 : MARK_GUESSED};
    context = create(thread, made, (struct birth){.salt = made.marks + 1});
  }
  pthread_mutex_unlock(&adopting);
  errno = saved_errno;
  return context;
}

static struct context *unlink_handle(word handle) {
  pthread_mutex_lock(&lock);
  struct context **link = link_to(handle);
  struct context *context = *link;
  if (context) *link = context->next;
  outdate(handle);
  pthread_mutex_unlock(&lock);
  return context;
}

void context_forget(word handle) {
  struct context *context = unlink_handle(handle);
  if (context) context_release(context);
}

void context_detach(struct context *context) { unlink_handle(context->handle); }

void context_attach(struct context *context) {
  pthread_mutex_lock(&lock);
  context->next = NULL;
  *link_to(context->handle) = context;
  pthread_mutex_unlock(&lock);
}

static word group_of(struct context *context) {
  word kept = LOAD(context->group);
  if (kept) return kept;
  word group = 0;
  context->endings = world_endings();
  if (context->op == OP_NEW_WINDOW) {
    mpi.Win_get_group(context->handle, &group);
  } else {
    group = comm_group(context->handle, context->marks & MARK_INTER);
  }
  if (__atomic_compare_exchange_n(&context->group, &kept, group, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
    return group;
  mpi.Group_free(&group);
  return kept;
}

void context_translate(struct fact *fact, struct context *context, int rank) {
  int saved_errno = errno;
  *fact = (struct fact){(word)context->identity, 0, rank, world_translate(group_of(context), rank)};
  errno = saved_errno;
}

void context_hold(struct context *context) {
  group_of(context);
  __atomic_add_fetch(&context->users, 1, __ATOMIC_RELAXED);
}

// The last few that were freed stay listed, since another member may be waiting in a call that this one has skipped.
// Needs the lock.
static void unlist_later(uint16_t number) {
  static uint16_t freed[16];
  static unsigned next;
  pool_give_back(&pool, freed[next]);
  freed[next] = number;
  next = (next + 1) % LENGTH(freed);
}

void context_release(struct context *context) {
  if (__atomic_sub_fetch(&context->users, 1, __ATOMIC_ACQ_REL) > 0) return;
  // If the program has left it to a session's end to free the context, the handle may now be another group's.
  if (context->group && context->endings == world_endings()) mpi.Group_free(&context->group);
  pthread_mutex_lock(&lock);
  for (int i = 0; i < LOCK_LIMIT; i++) pool_give_back(&pool, context->locks[i]);
  if (context->record != &context->unlisted) unlist_later(record_number(context->record));
  context->next = unused;
  unused = context;
  pthread_mutex_unlock(&lock);
}

void context_note_lock(struct thread *thread, struct context *window, int32_t target, bool exclusive) {
  pthread_mutex_lock(&lock);
  int i = 0;
  while (i < LOCK_LIMIT && window->locks[i]) i++;
  uint16_t number = i < LOCK_LIMIT ? pool_take(&pool, thread) : 0;
  if (number) {
    window->locks[i] = number;
    records[number] = (struct record){.site = window->identity, .tag = tag_of(KIND_LOCK, target), .count = exclusive};
  } else {
    store_set_flag(FLAG_UNLISTED, true);
  }
  pthread_mutex_unlock(&lock);
}

void context_note_unlock(struct context *window, int32_t target) {
  pthread_mutex_lock(&lock);
  for (int i = 0; i < LOCK_LIMIT; i++) {
    if (records[window->locks[i]].tag != tag_of(KIND_LOCK, target)) continue;
    pool_give_back(&pool, window->locks[i]);
    window->locks[i] = 0;
  }
  pthread_mutex_unlock(&lock);
}

bool context_holds_exclusively(const struct context *window, int32_t target) {
  for (int i = 0; i < LOCK_LIMIT; i++) {
    const struct record *held = &records[window->locks[i]];
    if (held->tag == tag_of(KIND_LOCK, target)) return held->count;
  }
  return false;
}
