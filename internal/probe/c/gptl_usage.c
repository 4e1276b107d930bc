// What GPTL tells of the process's memory and CPU time.
#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/times.h>
#include <unistd.h>

#include "gptl.h"
#include "lifecycle.h"
#include "text.h"

double gptl_cpu_seconds(int64_t time) { return (double)time / (double)sysconf(_SC_CLK_TCK); }

int rankscope_probe_gptl_stamp(double *wall, double *user, double *system) {
  if (!gptl_is_initialised("GPTLstamp")) return -1;
  struct tms used = {0};
  times(&used);
  if (wall) *wall = gptl.clock == UTR_PLACEBO ? 0 : timers_now();
  if (user) *user = gptl_cpu_seconds(used.tms_utime);
  if (system) *system = gptl_cpu_seconds(used.tms_stime);
  return 0;
}

int rankscope_probe_gptl_peak_memory(float *resident) {
  struct rusage usage = {0};
  getrusage(RUSAGE_SELF, &usage);
  if (resident) *resident = (float)usage.ru_maxrss / 1024;
  return 0;
}

int rankscope_probe_gptl_memory(float *size, float *resident) {
  int saved_errno = errno;
  char text[128];
  bool known = read_file("/proc/self/statm", text, sizeof text) > 0;
  char *rest = NULL;
  float page = (float)sysconf(_SC_PAGESIZE) / (1 << 20);
  float all = page * (float)strtoull(text, &rest, 10);
  if (size) *size = all;
  if (resident) *resident = page * (float)strtoull(rest, NULL, 10);
  errno = saved_errno;
  return known ? 0 : gptl_error("GPTLget_procsiz: cannot read /proc/self/statm");
}

int rankscope_probe_gptl_print_memory(const char *label, int length) {
  if ((length = gptl_name_length("GPTLprint_memusage", label, length)) < 0) return -1;
  float resident = 0;
  rankscope_probe_gptl_peak_memory(&resident);
  printf("GPTLprint_memusage: %.*s rss=%f MB\n", length, label, resident);
  return 0;
}

static void report_growth(const struct timer *timer, bool starting) {
  static float reported;
  static bool has_file;
  float size = 0;
  float resident = 0;
  if (rankscope_probe_gptl_memory(&size, &resident) != 0) return;
  if (resident <= reported * (1 + (float)gptl.growth_percent / 100)) return;
  reported = resident;
  char path[32];
  format(path, sizeof path, "procsiz.%06d", probe_rank());
  FILE *file = probe_rank() < 0 ? NULL : fopen(path, has_file ? "ae" : "we");
  has_file = has_file || file;
  fprintf(file ? file : stderr, "%s %s RSS grew to %8.2f MB\n", starting ? "Begin" : "End",
          printable(timer->text, timer->length).text, resident);
  if (file) fclose(file);
}

void gptl_measure_more(struct timer *timer, bool starting) {
  int saved_errno = errno;
  if (gptl.reports_growth && timer->name && self.timing && self.timing->number == 0) report_growth(timer, starting);
  struct tms used;
  if (gptl.cpu && times(&used) != -1) {
    if (!starting) timer->figures.user += (uint32_t)used.tms_utime - timer->began_user;
    if (!starting) timer->figures.system += (uint32_t)used.tms_stime - timer->began_system;
    timer->began_user = used.tms_utime;
    timer->began_system = used.tms_stime;
  }
  errno = saved_errno;
}
