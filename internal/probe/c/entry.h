// What the libraries of `rankscope sdk` call in the probe.
//
// The public names, such as GPTLstart, are linked into the program and lead here. The probe does not export those,
// since it would displace a real GPTL in any job that it is preloaded into. A program may meet a newer probe than the
// one that it was linked with, so none of these may ever change or go.
#pragma once

#include <stddef.h>
#include <stdint.h>

// A name is a pointer and a length, or this in place of the length if it ends in a NUL.
enum { TERMINATED = -1 };

enum gptl_figure { FIGURE_TOTAL, FIGURE_LATEST };
enum sampled_threads { ALL_THREADS, THIS_THREAD_FETCHED };
enum comm_language { COMM_OF_C, COMM_OF_FORTRAN };

// A sampled access. FetchedSample in internal/format/native explains and mirrors it.
struct rankscope_probe_sample {
  uint64_t ip, time, address, period, data_source, weight, offset;
  uint32_t latency, instruction, variable;
  int32_t tid, cpu, node;
  uint8_t operation, level, snoop, tlb, missed, locked, by_hardware;
  uint8_t reserved[9];
};

#pragma GCC visibility push(default)

// Says that the program has timers. `quit` serves GPTLabort_on_error, and is null for other interfaces.
void rankscope_probe_link(void (*quit)(int));

// Returns the probe's copy of the name, or null.
const char *rankscope_probe_begin(const char *name, int length);
int rankscope_probe_end(const char *name, int length);
void rankscope_probe_enter_function(void *address);
void rankscope_probe_leave_function(void *address);
// Says that a library may have been unloaded, so that its addresses may come to be another's.
void rankscope_probe_forget_addresses(void);

int rankscope_probe_is_sampled(void);
void rankscope_probe_sample_region(int begins, enum sampled_threads threads);
// Each is kept if 0 is given, or if the command line has set it.
void rankscope_probe_sample_rate(uint64_t period, uint64_t frequency, uint64_t least_latency);
// Gives the next accesses of this thread's own regions. Returns how many, which is 0 when there are no more.
int rankscope_probe_fetch_samples(struct rankscope_probe_sample *samples, int room);
// Returns the path of a file that defines the instructions and variables of the samples fetched so far, or "".
const char *rankscope_probe_describe_samples(int *rank);
// Whether the job runs with --memory. If not, its first rank says so, once.
int rankscope_probe_expect_accesses(void);
// Prints one message on a topic, which is a constant and a plain word, for the whole run.
void rankscope_probe_warn(const char *topic, const char *message);
// Runs rankscope with arguments that start at argv[0] and end in a null, unseen by the program. Returns 0 if it
// succeeds.
int rankscope_probe_run_helper(const char *const *arguments);
// Extents are in the order in which the program's language writes them.
int rankscope_probe_register(const char *name, int length, const void *address, size_t element_size, int dimensions,
                             const size_t *extents, int in_fortran_order);
int rankscope_probe_unregister(const char *name, int length);

int rankscope_probe_gptl_set_option(int option, int value);
int rankscope_probe_gptl_set_clock(int clock);
int rankscope_probe_gptl_initialize(void);
int rankscope_probe_gptl_finalize(void);
int rankscope_probe_gptl_enable(int on);
int rankscope_probe_gptl_reset(void);
int rankscope_probe_gptl_reset_timer(const char *name, int length);
int rankscope_probe_gptl_start(const char *name, int length);
int rankscope_probe_gptl_stop(const char *name, int length);
int rankscope_probe_gptl_init_handle(const char *name, int *handle, int length);
int rankscope_probe_gptl_start_handle(const char *name, int *handle, int length);
int rankscope_probe_gptl_stop_handle(const char *name, const int *handle, int length);
int rankscope_probe_gptl_add(const char *name, int length, double seconds);

int rankscope_probe_gptl_stamp(double *wall, double *user, double *system);
// Any of the results may be null.
int rankscope_probe_gptl_query(const char *name, int length, int thread, int *count, int *running, double *wall,
                               double *user, double *system);
int rankscope_probe_gptl_seconds(const char *name, int length, int thread, enum gptl_figure figure, double *seconds);
int rankscope_probe_gptl_thread_work(const char *name, int length, double *most, double *imbalance);
int rankscope_probe_gptl_timer_count(int thread, int *count);
// Fills what the name leaves of `room` with `padding`.
int rankscope_probe_gptl_timer_name(int thread, int index, char *name, int room, char padding);
int rankscope_probe_gptl_peak_memory(float *resident);
int rankscope_probe_gptl_memory(float *size, float *resident);
int rankscope_probe_gptl_print_memory(const char *label, int length);
int rankscope_probe_gptl_errors(void);
int rankscope_probe_gptl_warnings(void);
int rankscope_probe_gptl_without_papi(const char *function);

int rankscope_probe_gptl_print(int id);
int rankscope_probe_gptl_print_file(const char *path, int length);
int rankscope_probe_gptl_summary(intptr_t comm, enum comm_language language, const char *path, int length);
int rankscope_probe_gptl_barrier(intptr_t comm, enum comm_language language, const char *name, int length);

#pragma GCC visibility pop
