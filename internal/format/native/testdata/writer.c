// Plays a script from stdin through the probe's own writer, with no MPI and a clock of two ticks a nanosecond,
// and is then killed.
#include <signal.h>
#include <stdio.h>

#include "abi.h"
#include "folder.h"
#include "tape.h"

bool world_is_open(void) { return true; }
void timers_retire(void) {}
void activity_retire(void) {}

struct library mpi;

static struct thread *threads[4];

static struct record *count_call(struct thread *thread, uint64_t function, uint64_t start, uint64_t end) {
  struct record *record = counter(thread, 0, tag_of(KIND_CALL, function));
  record->count++;
  record->amount += end - start;
  thread->position->tag = tag_of(KIND_THREAD, function);
  thread->position->count = start;
  thread->position->amount = end;
  return record;
}

static void play(char step, struct thread *thread, const uint64_t *v) {
  if (step == 'c') {
    struct record *record = count_call(thread, v[0], v[1], v[2]);
    tape_close_folds(thread, record, v[2] - v[1]);
    tape_call(thread, record_number(record), v[1], v[2]);
  } else if (step == 'p') {
    tape_fold(thread, count_call(thread, v[0], v[1], v[2]), v[1], v[2] - v[1]);
    thread->polled_until = v[2];
  } else if (step == 'm') {
    tape_close_folds(thread, NULL, 0);
    tape_moment(thread, v[0]);
  } else if (step == 'e') {
    struct event event = {v[1], v[2], v[3], v[4], v[5], v[6], v[7], v[8], 0, v[9], v[10]};
    if (v[11]) event.origin = record_number(counter_find(thread, 0, tag_of(KIND_CALL, v[11])));
    tape_rare_event(thread, v[0], &event);
  } else if (step == 's') {  // so that later calls get records with high numbers
    while (record_number(record_new(thread, 0, 0)) < 0x8000 - 3) continue;
  }
  tape_commit(&thread->tape);
}

int main(void) {
  struct checkpoint begin = {.tick = 1024};
  if (!folder_find() || !store_open(0, 1000, begin, PLACE_NOW)) return 1;
  header->checkpoints[0] = header->ready = (struct checkpoint){.tick = 1024 + 2000, .monotonic_ns = 1000};
  store_ticks_per_ns = 2;
  store_append(BLOCK_PROCESS, "host=elsewhere", sizeof "host=elsewhere");
  char names[512];
  int length = 0;
  for (int i = 0; i < 100; i++) length += sprintf(names + length, "f%02d", i) + 1;
  store_append(BLOCK_FUNCTIONS, names, length);
  tape_begin(1 << 30);
  for (size_t i = 0; i < LENGTH(threads); i++) threads[i] = thread_adopt();

  char line[512];
  while (fgets(line, sizeof line, stdin)) {
    char step = 0;
    int thread = 0;
    uint64_t v[12] = {0};
    sscanf(line, "%c %d %lu %lu %lu %lu %lu %lu %lu %lu %lu %lu %lu %lu", &step, &thread, v, v + 1, v + 2, v + 3, v + 4,
           v + 5, v + 6, v + 7, v + 8, v + 9, v + 10, v + 11);
    play(step, threads[thread], v);
  }
  raise(SIGKILL);
}
