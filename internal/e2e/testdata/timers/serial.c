// GPTL with no MPI.
#include <errno.h>
#include <omp.h>
#include <pthread.h>
#include <sys/wait.h>
#include <time.h>

#include "check.h"

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

static void recurse(const char *name, const char *next, int depth) {
  if (depth) TIMED(name) recurse(next, name, depth - 1);
}

static void queries(void) {
  OK(GPTLinitialize());
  double before = now();
  errno = EDOM;
  TIMED("sleep") usleep(20000);
  double took = now() - before;
  CHECK(errno == EDOM);
  double wall, latest, user, system;
  int count, running;
  OK(GPTLget_wallclock("sleep", 0, &wall));
  CHECK(wall >= 0.02 && wall <= took);
  TIMED("sleep") {
    OK(GPTLquery("sleep", -1, &count, &running, &latest, &user, &system, NULL, 0));
    CHECK(count == 1 && running == 1 && latest == wall);
  }
  OK(GPTLget_wallclock_latest("sleep", -1, &latest));
  OK(GPTLget_wallclock("sleep", -1, &took));
  CHECK(took - wall - latest < 1e-9 && took - wall - latest > -1e-9);

  int handle = 0, given = 0;
  OK(GPTLinit_handle("handled", &given));
  FAILS(GPTLget_count("handled", -1, &count));
  OK(GPTLstart_handle("handled", &handle));
  CHECK(handle == given);
  OK(GPTLstop("handled"));
  FAILS(GPTLstart_handle("other", &handle));
  TIMED("other") FAILS(GPTLstop_handle("other", &handle));
  CHECK(count_of("handled") == 1 && count_of("other") == 1);

  OK(GPTLstartstop_val("given", 1.5));
  OK(GPTLstartstop_val("given", 0.1));
  OK(GPTLget_wallclock("given", 0, &wall));
  OK(GPTLget_wallclock_latest("given", 0, &latest));
  CHECK(wall == 1.5 + 0.1 && latest == 0.1 && count_of("given") == 2);

  char name[8] = "#######";
  OK(GPTLget_nregions(0, &count));
  OK(GPTLget_regionname(0, 1, name, 4));
  CHECK(count == 4 && strcmp(name, "hand###") == 0);
  OK(GPTLget_regionname(0, 0, name, 8));
  CHECK(strcmp(name, "sleep") == 0);

  OK(GPTLdisable());
  TIMED("sleep") OK(GPTLstop("unknown"));
  OK(GPTLenable());
  OK(GPTLreset_timer("given"));
  OK(GPTLreset_timer("unknown"));
  CHECK(count_of("sleep") == 2 && count_of("given") == 0 && GPTLnum_errors() == 3);
  OK(GPTLstart("sleep"));
  OK(GPTLreset());
  FAILS(GPTLstop("sleep"));
  CHECK(count_of("sleep") == 0);

  float peak, size, resident;
  OK(GPTLget_memusage(&peak));
  OK(GPTLget_procsiz(&size, &resident));
  CHECK(peak > 0.5 && resident > 0.5 && size > resident);
  OK(GPTLstamp(&wall, &user, &system));
  usleep(10000);
  OK(GPTLstamp(&latest, &user, &system));
  CHECK(latest - wall >= 0.01);

  OK(GPTLfinalize());
  OK(GPTLsetoption(GPTLdepthlimit, 1));
  OK(GPTLinitialize());
  TIMED("sleep") TIMED("too deep");
  OK(GPTLget_nregions(0, &count));
  CHECK(count == 1 && count_of("sleep") == 1 && GPTLnum_errors() == 0);
}

// Writes a file for each print method.
static void tree(void) {
  for (int method = GPTLfirst_parent; method <= GPTLfull_tree; method++) {
    OK(GPTLsetoption(GPTLprint_method, method));
    OK(GPTLsetoption(GPTLpercent, 1));
    OK(GPTLsetoption(GPTLcpu, method != GPTLfirst_parent));
    OK(GPTLinitialize());
    TIMED("total") {
      TIMED("a") TIMED("shared");
      for (int i = 0; i < 3; i++) TIMED("b") TIMED("shared");
      TIMED("c") TIMED("shared") recurse("self", "self", 4);
      for (int i = 0; i < 1200000 * (method == 1); i++) TIMED("hot");
    }
    OK(GPTLstart("running"));
    OK(GPTLpr(method));
    OK(GPTLfinalize());
  }
}

// Each of two timers is mostly inside the other.
static void loop(void) {
  OK(GPTLinitialize());
  TIMED("a") for (int i = 0; i < 5; i++) TIMED("b");
  TIMED("b") for (int i = 0; i < 5; i++) TIMED("a");
  OK(GPTLpr(0));
}

static void misuse(void) {
  char name[65] = {0};
  int handle = 0, wild = 1 << 30, count;
  double value;
  FAILS(GPTLstart("early"));
  FAILS(GPTLstop("early"));
  FAILS(GPTLpr(0));
  FAILS(GPTLfinalize());
  FAILS(GPTLsetoption(GPTL_IPC, 1));
  FAILS(GPTLsetoption(-5, 1));
  FAILS(GPTLsetoption(GPTLtablesize, 1));
  FAILS(GPTLsetutr(GPTLread_real_time));
  OK(GPTLinitialize());
  FAILS(GPTLinitialize());
  FAILS(GPTLsetoption(GPTLcpu, 1));
  TIMED("bystander") {
    for (int i = 0; i < 1000; i++) FAILS(GPTLstop("never started"));
    FAILS(GPTLstop("GPTL_ROOT"));
    FAILS(GPTLstart(NULL));
    FAILS(GPTLstop(NULL));
    FAILS(GPTLstart(memset(name, 'x', 64)));
    TIMED(name + 1);
    FAILS(GPTLstart_handle("bystander", NULL));
    FAILS(GPTLstart_handle("bystander", &wild));
    FAILS(GPTLstop_handle("bystander", &handle));
    FAILS(GPTLstartstop_val("given", -1));
    FAILS(GPTLget_count("unknown", 0, &count));
    FAILS(GPTLget_nregions(9999, &count));
    FAILS(GPTLget_regionname(0, 99, name, 64));
    FAILS(GPTLget_eventvalue("bystander", "PAPI_TOT_CYC", 0, &value));
    recurse("ping", "pong", 20000);
  }
  CHECK(GPTLnum_errors() == 1022 && GPTLnum_warn() == 0);
  CHECK(count_of("bystander") == 1 && count_of("ping") == 10000 && count_of("pong") == 10000);
  for (int i = 0; i < 2; i++) {
    OK(GPTLstart("first"));
    OK(GPTLstart("second"));
    OK(GPTLstop("first"));
    OK(GPTLstop("second"));
  }
  CHECK(GPTLnum_warn() == 1 && count_of("first") == 2 && count_of("second") == 2);
  for (int i = 0; i < 5000000; i++) OK(GPTLstart("never stopped"));
  TIMED("bystander") TIMED("two\nlines");
  OK(GPTLpr(0));
  OK(GPTLfinalize());
  FAILS(GPTLstart("late"));
}

static void fatal(void) {
  OK(GPTLsetoption(GPTLabort_on_error, 1));
  GPTLstart("early");
}

enum { THREADS = 8, CALLS = 50000 };
static int shared_handle;
static pthread_barrier_t all_there;

static void *work(void *unused) {
  TIMED("worker") {
    pthread_barrier_wait(&all_there);
    for (int i = 0; i < CALLS; i++) {
      OK(GPTLstart_handle("step", &shared_handle));
      TIMED("inner");
      OK(GPTLstop_handle("step", &shared_handle));
    }
  }
  return unused;
}

static void pthreads(void) {
  pthread_t threads[THREADS];
  pthread_barrier_init(&all_there, NULL, THREADS);
  OK(GPTLinitialize());
  for (int i = 0; i < THREADS; i++) OK(pthread_create(&threads[i], NULL, work, NULL));
  for (int i = 0; i < THREADS; i++) OK(pthread_join(threads[i], NULL));
  for (int i = 1; i <= THREADS; i++) CHECK(count_on("step", i) == CALLS);
  OK(GPTLpr(0));
}

static void openmp(void) {
  omp_set_num_threads(THREADS);
  pthread_barrier_init(&all_there, NULL, THREADS);
  OK(GPTLinitialize());
#pragma omp parallel
  {
    work(NULL);
    OK(GPTLstartstop_val("number", omp_get_thread_num()));
  }
  double value, imbalance;
  for (int i = 0; i < THREADS; i++) CHECK(GPTLget_wallclock("number", i, &value) == 0 && value == i);
  OK(GPTLget_threadwork("number", &value, &imbalance));
  CHECK(value == 7 && imbalance == 3.5);
  OK(GPTLpr(0));
}

static void before_fork(void) { TIMED("before fork"); }
static void in_child(void) { TIMED("in child"); }

// The handlers are older than the first timer.
static void forks(void) {
  OK(pthread_atfork(before_fork, NULL, in_child));
  OK(GPTLinitialize());
  if (fork() == 0) exit(count_of("in child") != 1);
  int status = -1;
  CHECK(wait(&status) > 0 && status == 0 && count_of("before fork") == 1);
}

// More call paths than a rank's file has room for.
static void many(void) {
  char outer[16], inner[16];
  OK(GPTLinitialize());
  for (int i = 0; i < 250 * 250; i++) {
    sprintf(outer, "outer %d", i / 250);
    sprintf(inner, "inner %d", i % 250);
    TIMED(outer) TIMED(inner);
  }
}

int main(int argc, char **argv) {
  CHECK(argc == 2);
  SCENARIO(queries);
  SCENARIO(tree);
  SCENARIO(loop);
  SCENARIO(misuse);
  SCENARIO(fatal);
  SCENARIO(pthreads);
  SCENARIO(openmp);
  SCENARIO(forks);
  SCENARIO(many);
}
