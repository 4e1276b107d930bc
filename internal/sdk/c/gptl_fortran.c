// GPTL as Fortran calls it. The length of each string follows the other arguments; its low half is enough.
#include <stdio.h>

#include "entry.h"
#include "gptl.h"

#define PROBE(name) rankscope_probe_gptl_##name

// A name may end in char(0).
static int bare(const char *name, int length) { return length > 0 && !name[length - 1] ? TERMINATED : length; }

int gptlsetoption_(const int *option, const int *value) { return GPTLsetoption(*option, *value); }
int gptlsetutr_(const int *clock) { return GPTLsetutr(*clock); }
int gptlinitialize_(void) { return GPTLinitialize(); }
int gptlfinalize_(void) { return GPTLfinalize(); }
int gptlenable_(void) { return GPTLenable(); }
int gptldisable_(void) { return GPTLdisable(); }
int gptlreset_(void) { return GPTLreset(); }
int gptlreset_timer_(const char *name, int length) { return PROBE(reset_timer)(name, length); }

int gptlstart_(const char *name, int length) { return PROBE(start)(name, bare(name, length)); }
int gptlstop_(const char *name, int length) { return PROBE(stop)(name, bare(name, length)); }
int gptlinit_handle_(const char *name, int *handle, int length) { return PROBE(init_handle)(name, handle, length); }

int gptlstart_handle_(const char *name, int *handle, int length) {
  return PROBE(start_handle)(name, handle, bare(name, length));
}

int gptlstop_handle_(const char *name, const int *handle, int length) {
  return PROBE(stop_handle)(name, handle, bare(name, length));
}

int gptlstartstop_val_(const char *name, const double *seconds, int length) {
  return PROBE(add)(name, length, *seconds);
}

int gptlpr_(const int *id) { return GPTLpr(*id); }
int gptlpr_file_(const char *file, int length) { return PROBE(print_file)(file, length); }
int gptlpr_summary_(const int *comm) { return PROBE(summary)(*comm, COMM_OF_FORTRAN, "timing.summary", TERMINATED); }

int gptlpr_summary_file_(const int *comm, const char *file, int length) {
  return PROBE(summary)(*comm, COMM_OF_FORTRAN, file, length);
}

int gptlbarrier_(const int *comm, const char *name, int length) {
  return PROBE(barrier)(*comm, COMM_OF_FORTRAN, name, length);
}

int gptlstamp_(double *wall, double *user, double *system) { return GPTLstamp(wall, user, system); }

int gptlquery_(const char *name, const int *thread, int *count, int *running, double *wall, double *user,
               double *system, const long long *counters, const int *room, int length) {
  (void)counters, (void)room;
  return PROBE(query)(name, length, *thread, count, running, wall, user, system);
}

int gptlget_wallclock_(const char *name, const int *thread, double *seconds, int length) {
  return PROBE(seconds)(name, length, *thread, FIGURE_TOTAL, seconds);
}

int gptlget_wallclock_latest_(const char *name, const int *thread, double *seconds, int length) {
  return PROBE(seconds)(name, length, *thread, FIGURE_LATEST, seconds);
}

int gptlget_count_(const char *name, const int *thread, int *count, int length) {
  return PROBE(query)(name, length, *thread, count, NULL, NULL, NULL, NULL);
}

int gptlget_threadwork_(const char *name, double *most, double *imbalance, int length) {
  return PROBE(thread_work)(name, length, most, imbalance);
}

int gptlget_nregions_(const int *thread, int *count) { return GPTLget_nregions(*thread, count); }

int gptlget_regionname_(const int *thread, const int *index, char *name, int room) {
  return PROBE(timer_name)(*thread, *index, name, room, ' ');
}

int gptlnum_errors_(void) { return GPTLnum_errors(); }
int gptlnum_warn_(void) { return GPTLnum_warn(); }
int gptlget_memusage_(float *peak) { return GPTLget_memusage(peak); }
int gptlget_procsiz_(float *size, float *resident) { return GPTLget_procsiz(size, resident); }
int gptlprint_memusage_(const char *label, int length) { return PROBE(print_memory)(label, length); }

int gptl_papilibraryinit_(void) { return GPTL_PAPIlibraryinit(); }
int gptlevent_name_to_code_(void) { return GPTLevent_name_to_code(NULL, NULL); }
int gptlevent_code_to_name_(void) { return GPTLevent_code_to_name(0, NULL); }
int gptlget_eventvalue_(void) { return GPTLget_eventvalue(NULL, NULL, 0, NULL); }

// The rest measures a parallel loop from outside and inside. A name that is cut here is still too long for GPTL.
struct name {
  char text[96];
};

static struct name suffixed(const char *name, int length, const char *suffix) {
  struct name joined;
  snprintf(joined.text, sizeof joined.text, "%.*s%s", length, name, suffix);
  return joined;
}

#define NAME(suffix) suffixed(name, length, suffix).text

int gptlstart_threadohd_outer_(const char *name, int length) {
  if (GPTLstart(NAME("_OUT")) != 0) return -1;
  GPTLreset_timer(NAME("_FNL"));
  return 0;
}

int gptlstart_threadohd_inner_(const char *name, int length) {
  return GPTLstart(NAME("_INN")) == 0 ? GPTLstart(NAME("_FNL")) : -1;
}

int gptlstop_threadohd_inner_(const char *name, int length) {
  return GPTLstop(NAME("_FNL")) == 0 ? GPTLstop(NAME("_INN")) : -1;
}

int gptlstop_threadohd_outer_(const char *name, int length) {
  double slowest = -1;
  double imbalance = 0;
  double outer = 0;
  if (GPTLstop(NAME("_OUT")) != 0 || GPTLget_threadwork(NAME("_FNL"), &slowest, &imbalance) != 0) return -1;
  if (slowest < 0) return 0;  // timers are disabled
  if (GPTLget_wallclock_latest(NAME("_OUT"), 0, &outer) != 0) return -1;
  if (GPTLstartstop_val(NAME("_imbal"), imbalance) != 0) return -1;
  return GPTLstartstop_val(NAME("_thdovr"), outer > slowest ? outer - slowest : 0);
}
