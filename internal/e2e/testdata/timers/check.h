// For programs that check their own results, and take a scenario's name as their argument.
#pragma once

#include <gptl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(3)))
#define OK(call) CHECK((call) == 0)
#define FAILS(call) CHECK((call) == -1)
#define TIMED(name) for (int once = (OK(GPTLstart(name)), 1); once; once = 0, OK(GPTLstop(name)))
#define SCENARIO(name) \
  if (strcmp(argv[1], #name) == 0) name(), puts("done")

static inline int count_on(const char *name, int thread) {
  int count = -1;
  OK(GPTLget_count(name, thread, &count));
  return count;
}

static inline int count_of(const char *name) { return count_on(name, -1); }
