/* The library calls of Mitos, served by rankscope. Link with -lmitos, and run under `rankscope run --memory`; otherwise
   they do nothing. Those that return an int give 0, or else 1. */
#ifndef RANKSCOPE_MITOS_H
#define RANKSCOPE_MITOS_H

/* Programs count on getting all of these, and those for C++ below, from here. */
#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>
#include <time.h>

/* One access. What the method of sampling does not measure is 0, or "Not Available". */
struct perf_event_sample {
  uint64_t sample_id; /* always 0, as are id, stream_id, res, raw_size, raw_data and transaction */
  uint64_t ip;
  uint32_t pid, tid;
  uint64_t time; /* nanoseconds of CLOCK_MONOTONIC */
  uint64_t addr;
  uint64_t id, stream_id;
  uint32_t cpu, res;
  uint64_t period; /* the events that it stands for; with the timer, nanoseconds */
  uint32_t raw_size;
  char *raw_data;
  uint64_t weight; /* the latency, in cycles */
  uint64_t data_src, transaction;

  /* Of the symbol that has the address: its element's size, and the indices from the fastest varying. */
  size_t data_size, num_dims, access_index[3];
  const char *data_symbol;

  const char *mem_hit, *mem_lvl, *mem_op, *mem_snoop, *mem_lock, *mem_tlb;
  int numa_node; /* of the CPU */

  uint64_t rankscope_private[12];
};

/* A folder for samples. It holds no open file, so it may be copied, and shared by threads. */
struct mitos_output {
  int ok; /* samples can be written */
  char *dname_topdir, *dname_datadir, *dname_srcdir, *dname_hwdatadir, *fname_raw, *fname_processed;
  char *rankscope_folder, *rankscope_raw; /* whole paths, in case the program changes its folder */
};

typedef void (*sample_handler_fn_t)(struct perf_event_sample *sample, void *args);
typedef void (*end_fn_t)(void *args);

#ifdef __cplusplus
extern "C" {
#endif

/* These hold for the whole process. The pid has to be its own, or that of one of its threads. */
void Mitos_set_pid(pid_t pid);
void Mitos_set_sample_event_period(uint64_t period);
void Mitos_set_sample_time_frequency(uint64_t hertz);
void Mitos_set_sample_latency_threshold(uint64_t cycles);
void Mitos_set_handler_fn(sample_handler_fn_t handler, void *args);

/* A region of the calling thread. Its end calls the handler, in that thread, for each of its samples. */
int Mitos_begin_sampler(void);
void Mitos_end_sampler(void);

/* The first extent varies fastest. */
void Mitos_add_symbol(const char *name, const void *address, size_t element_size, const size_t *extents,
                      unsigned dimensions);
void Mitos_remove_symbol(const char *name);
/* Fills in the symbol that had the address at the sample's time. With none, the name is "??" and the result 1. */
int Mitos_resolve_symbol(struct perf_event_sample *sample);
long Mitos_x_index(struct perf_event_sample *sample);
long Mitos_y_index(struct perf_event_sample *sample);
long Mitos_z_index(struct perf_event_sample *sample);

int Mitos_write_sample(struct perf_event_sample *sample, struct mitos_output *output);

/* These three only check the output, since post-processing does their work. */
int Mitos_pre_process(struct mitos_output *output);
int Mitos_add_offsets(const char *offset_file, struct mitos_output *output);
int Mitos_process_binary(const char *binary, struct mitos_output *output);

/* For the inline functions, which keep the library free of C++. */
int rankscope_mitos_create(struct mitos_output *output, long run, long part);
int rankscope_mitos_adopt(struct mitos_output *output, const char *folder);
int rankscope_mitos_merge(long run, char *result, size_t room);
int rankscope_mitos_ask(const char *task, const char *folder, const char *const *arguments, size_t count);
int rankscope_mitos_save_offset(const char *file);

#ifdef __cplusplus
}

#include <fstream>
#include <iostream>
#include <map>
#include <set>
#include <string>
#include <vector>

/* Makes the folder mitos_RUN_out_PART_, which must be new. */
inline int Mitos_create_output(mitos_output *output, long run, long part = 0) {
  return rankscope_mitos_create(output, run, part);
}

/* Moves the samples of all parts into mitos_RUN_out_result. Their regions have to have ended. */
inline int Mitos_merge_files(long run, std::string &result) {
  char name[64];
  int failed = rankscope_mitos_merge(run, name, sizeof name);
  result = name;
  return failed;
}

inline int Mitos_set_result_mout(mitos_output *output, const std::string &folder) {
  return rankscope_mitos_adopt(output, folder.c_str());
}

/* Writes data/samples.csv, hardware.xml and src/ in the output's folder. */
inline int Mitos_post_process(const char * /* binary */, mitos_output *output, const std::string & /* folder */ = "") {
  return rankscope_mitos_ask("post-process", output ? output->rankscope_folder : NULL, NULL, 0);
}

/* Adds files to src/. */
inline int Mitos_copy_sources(const std::string &folder, const std::set<std::string> &files) {
  std::vector<const char *> names;
  for (std::set<std::string>::const_iterator i = files.begin(); i != files.end(); ++i) names.push_back(i->c_str());
  return names.empty() ? 0 : rankscope_mitos_ask("copy-sources", folder.c_str(), &names[0], names.size());
}

/* Replaces values in the first column of data/samples.csv. */
inline int Mitos_modify_samples(const std::string &folder, const std::map<std::string, std::string> &sources) {
  std::vector<const char *> names;
  for (std::map<std::string, std::string>::const_iterator i = sources.begin(); i != sources.end(); ++i) {
    names.push_back(i->first.c_str());
    names.push_back(i->second.c_str());
  }
  return names.empty() ? 0 : rankscope_mitos_ask("rename-sources", folder.c_str(), &names[0], names.size());
}

#ifndef VERBOSITY
#define VERBOSITY 0
#endif
#define VERBOSE_LOW 1
#define VERBOSE_MEDIUM 2
#define VERBOSE_HIGH 3

#define RANKSCOPE_MITOS_LOG(level, chain)                                                   \
  do {                                                                                      \
    if (VERBOSE_##level <= (VERBOSITY)) std::cout << "[" #level "] " << chain << std::endl; \
  } while (false)
#define LOG_LOW(chain) RANKSCOPE_MITOS_LOG(LOW, chain)
#define LOG_MEDIUM(chain) RANKSCOPE_MITOS_LOG(MEDIUM, chain)
#define LOG_HIGH(chain) RANKSCOPE_MITOS_LOG(HIGH, chain)

#endif
#endif
