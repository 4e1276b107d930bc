#include "job.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "abi.h"
#include "clock.h"
#include "world.h"

enum { STAT_PARENT = 4, STAT_START_TIME = 22 };

static char launcher_key[384];

static const char *argument_after(const char *arguments, size_t length, const char *option) {
  for (const char *at = arguments; at < arguments + length; at += strlen(at) + 1) {
    if (strcmp(at, option) == 0) return at + strlen(at) + 1;
  }
  return NULL;
}

// A field of /proc/PID/stat, numbered as in proc(5), from the fourth on.
static unsigned long long stat_field(int pid, int number) {
  char path[64];
  char text[1024];
  format(path, sizeof path, "/proc/%d/stat", pid);
  read_file(path, text, sizeof text);
  const char *at = strrchr(text, ')');
  for (int field = 2; at && field < number; field++) at = strchr(at + 1, ' ');
  return at ? strtoull(at, NULL, 10) : 0;
}

// Hydra names its job in no variable. A rank descends from Hydra's proxy, though, whose arguments give mpiexec's
// address and the number of the process group, the same on every host.
static void identify_hydra(void) {
  for (int pid = getppid(); pid > 0; pid = (int)stat_field(pid, STAT_PARENT)) {
    char path[64];
    char arguments[4096] = {0};
    format(path, sizeof path, "/proc/%d/cmdline", pid);
    size_t length = read_file(path, arguments, sizeof arguments - 1);
    const char *port = argument_after(arguments, length, "--control-port");
    const char *group = argument_after(arguments, length, "--pgid");
    if (!port || !group) continue;
    format(launcher_key, sizeof launcher_key, "%s %s", port, group);
    return;
  }
}

static bool identify_by(const char *variable, const char *further) {
  const char *value = getenv(variable);
  const char *more = further ? getenv(further) : NULL;
  if (value) format(launcher_key, sizeof launcher_key, "%s %s", value, more ? more : "");
  return value != NULL;
}

// Launchers nest (mpirun starts its daemons with srun), so the innermost is asked first. internal/launch
// identifies a job in the same way, to choose the folder.
void job_identify(void) {
  if (getenv("MPI_LOCALNRANKS")) {
    identify_hydra();
    return;
  }
  (void)(identify_by("PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports") || identify_by("PALS_APID", NULL) ||
         identify_by("FLUX_JOB_ID", NULL) || identify_by("SLURM_STEP_ID", "SLURM_JOB_ID"));
}

bool job_is_identified(void) { return launcher_key[0] != '\0'; }

void job_guess_position(int *rank, int *ranks) {
  static const char *const variables[][2] = {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                             {"PMI_RANK", "PMI_SIZE"},
                                             {"FLUX_TASK_RANK", "FLUX_JOB_SIZE"},
                                             {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}};
  *rank = 0;
  *ranks = 1;
  for (size_t i = 0; i < LENGTH(variables); i++) {
    int told = (int)setting(variables[i][0]);
    int size = (int)setting(variables[i][1]);
    if (!getenv(variables[i][0]) || told < 0 || told >= size) continue;
    *rank = told;
    *ranks = size;
    return;
  }
}

// A program without MPI that one rank runs must not take that rank's place.
void job_key(int ranks, char *key, size_t size) {
  if (ranks > 1) {
    format(key, size, "%d %s%s", ranks, launcher_key, world_is_open() ? "" : " without MPI");
  } else {
    format(key, size, "1 %d %ld", getpid(), clock_ns(CLOCK_REALTIME));
  }
}

// As ranges, such as "0-3,8-8,".
static void add_affinity(struct fields *fields) {
  cpu_set_t sets[8];
  if (sched_getaffinity(0, sizeof sets, sets) != 0) return;
  char list[2048] = "";
  for (int cpu = 0; cpu < (int)sizeof sets * 8; cpu++) {
    if (!CPU_ISSET_S(cpu, sizeof sets, sets)) continue;
    int first = cpu;
    while (CPU_ISSET_S(cpu + 1, sizeof sets, sets)) cpu++;
    size_t used = strlen(list);
    if (!format(list + used, sizeof list - used, "%d-%d,", first, cpu)) return;
  }
  add_field(fields, "cpus=%s", list);
}

void job_describe_process(struct fields *fields, int ranks) {
  struct utsname system = {0};
  uname(&system);
  char space[64] = "";
  if (readlink("/proc/self/ns/pid", space, sizeof space - 1) < 0) space[0] = '\0';
  add_field(fields, "host=%s", system.nodename);
  add_field(fields, "job=%016lx", mix_text(ranks, launcher_key));
  add_field(fields, "clock=%016lx", clock_identity());
  add_field(fields, "library=%s", mpi.version);
  add_field(fields, "pid=%d", getpid());
  add_field(fields, "pid_space=%s", space);
  add_field(fields, "pid_start=%llu",
            stat_field(getpid(), STAT_START_TIME));  // tells this process from a later one with its id
  add_affinity(fields);
  char arguments[2048];
  size_t length = read_file("/proc/self/cmdline", arguments, sizeof arguments);
  for (const char *at = arguments; at < arguments + length; at += strlen(at) + 1) add_field(fields, "arg=%s", at);
}
