// gptl.h and gptlmpi.h. A communicator is taken as a machine word, which serves every MPI library.
#include "gptl.h"

#include <stdlib.h>

#include "entry.h"

#define PROBE(name) rankscope_probe_gptl_##name

__attribute__((constructor)) static void announce(void) { rankscope_probe_link(exit); }

int GPTLsetoption(int option, int value) { return PROBE(set_option)(option, value); }
int GPTLsetutr(int clock) { return PROBE(set_clock)(clock); }
int GPTLinitialize(void) { return PROBE(initialize)(); }
int GPTLfinalize(void) { return PROBE(finalize)(); }
int GPTLenable(void) { return PROBE(enable)(1); }
int GPTLdisable(void) { return PROBE(enable)(0); }
int GPTLreset(void) { return PROBE(reset)(); }
int GPTLreset_timer(const char *name) { return PROBE(reset_timer)(name, TERMINATED); }

int GPTLstart(const char *name) { return PROBE(start)(name, TERMINATED); }
int GPTLstop(const char *name) { return PROBE(stop)(name, TERMINATED); }
int GPTLinit_handle(const char *name, int *handle) { return PROBE(init_handle)(name, handle, TERMINATED); }
int GPTLstart_handle(const char *name, int *handle) { return PROBE(start_handle)(name, handle, TERMINATED); }
int GPTLstop_handle(const char *name, int *handle) { return PROBE(stop_handle)(name, handle, TERMINATED); }
int GPTLstartstop_val(const char *name, double seconds) { return PROBE(add)(name, TERMINATED, seconds); }

int GPTLpr(int id) { return PROBE(print)(id); }
int GPTLpr_file(const char *file) { return PROBE(print_file)(file, TERMINATED); }
int GPTLpr_summary(intptr_t comm) { return PROBE(summary)(comm, COMM_OF_C, "timing.summary", TERMINATED); }
int GPTLpr_summary_file(intptr_t comm, const char *file) { return PROBE(summary)(comm, COMM_OF_C, file, TERMINATED); }
int GPTLbarrier(intptr_t comm, const char *name) { return PROBE(barrier)(comm, COMM_OF_C, name, TERMINATED); }

int GPTLstamp(double *wall, double *user, double *system) { return PROBE(stamp)(wall, user, system); }

int GPTLquery(const char *name, int thread, int *count, int *running, double *wall, double *user, double *system,
              long long *counters, int room) {
  (void)counters, (void)room;
  return PROBE(query)(name, TERMINATED, thread, count, running, wall, user, system);
}

int GPTLget_wallclock(const char *name, int thread, double *seconds) {
  return PROBE(seconds)(name, TERMINATED, thread, FIGURE_TOTAL, seconds);
}

int GPTLget_wallclock_latest(const char *name, int thread, double *seconds) {
  return PROBE(seconds)(name, TERMINATED, thread, FIGURE_LATEST, seconds);
}

int GPTLget_count(const char *name, int thread, int *count) {
  return PROBE(query)(name, TERMINATED, thread, count, NULL, NULL, NULL, NULL);
}

int GPTLget_threadwork(const char *name, double *most, double *imbalance) {
  return PROBE(thread_work)(name, TERMINATED, most, imbalance);
}

int GPTLget_nregions(int thread, int *count) { return PROBE(timer_count)(thread, count); }

int GPTLget_regionname(int thread, int index, char *name, int room) {
  return PROBE(timer_name)(thread, index, name, room, '\0');
}

int GPTLnum_errors(void) { return PROBE(errors)(); }
int GPTLnum_warn(void) { return PROBE(warnings)(); }
int GPTLget_memusage(float *peak) { return PROBE(peak_memory)(peak); }
int GPTLget_procsiz(float *size, float *resident) { return PROBE(memory)(size, resident); }
int GPTLprint_memusage(const char *label) { return PROBE(print_memory)(label, TERMINATED); }
int GPTLprint_rusage(const char *label) { return GPTLprint_memusage(label); }

int GPTL_PAPIlibraryinit(void) { return PROBE(without_papi)(__func__); }

int GPTLevent_name_to_code(const char *name, int *code) {
  (void)name, (void)code;
  return PROBE(without_papi)(__func__);
}

int GPTLevent_code_to_name(int code, char *name) {
  (void)code, (void)name;
  return PROBE(without_papi)(__func__);
}

int GPTLget_eventvalue(const char *name, const char *event, int thread, double *value) {
  (void)name, (void)event, (void)thread, (void)value;
  return PROBE(without_papi)(__func__);
}
