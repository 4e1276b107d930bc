// Mitos.h: output folders. This only appends samples to their raw files, and leaves the rest to internal/export/mitos.
#include "mitos_output.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "Mitos.h"
#include "entry.h"

enum { CHUNK_SAMPLES = 4096, NAME_SIZE = 64 };

// The path of the process's definitions follows, and then the samples.
struct chunk_head {
  char magic[8];
  int32_t rank;
  uint32_t path_length, count;
};

static _Thread_local struct {
  bool is_on;
  const char *file;
  uint32_t count;
  struct rankscope_probe_sample *samples;
} gathering;

static int fail(const char *topic, const char *what, const char *path) {
  char message[1000];
  snprintf(message, sizeof message, "%s %.700s: %s", what, path, strerror(errno));
  rankscope_probe_warn(topic, message);
  return 1;
}

static int no_output(void) {
  rankscope_probe_warn("mitos-output", "a call of Mitos was given an output that has not been created");
  return 1;
}

// One write keeps a chunk whole among those of other threads, and closing the file makes NFS show it.
static int append(const char *file, struct rankscope_probe_sample *samples, uint32_t count) {
  struct chunk_head head = {"RSMITOS1", .count = count};
  const char *definitions = rankscope_probe_describe_samples(&head.rank);
  head.path_length = strlen(definitions);
  struct iovec parts[] = {
      {&head, sizeof head}, {(void *)definitions, head.path_length}, {samples, count * sizeof *samples}};
  int fd = open(file, O_WRONLY | O_APPEND | O_CLOEXEC);
  bool whole = false;
  if (fd >= 0) {
    errno = ENOSPC;  // a short write sets none
    whole = TEMP_FAILURE_RETRY(writev(fd, parts, 3)) == (ssize_t)(sizeof head + parts[1].iov_len + parts[2].iov_len);
    whole &= close(fd) == 0;
  }
  return whole ? 0 : fail("mitos-write", "samples are lost, as they cannot be written to", file);
}

static void flush(void) {
  if (gathering.count) append(gathering.file, gathering.samples, gathering.count);
  gathering.count = 0;
}

void output_gather(void) { gathering.is_on = true; }

void output_release(void) {
  flush();
  free(gathering.samples);
  gathering.samples = NULL;
  gathering.is_on = false;
}

int Mitos_write_sample(struct perf_event_sample *sample, struct mitos_output *output) {
  if (!rankscope_probe_expect_accesses()) return 0;
  if (!output || !output->rankscope_folder) return no_output();
  if (!sample || !output->ok) return 1;
  Mitos_resolve_symbol(sample);
  struct rankscope_probe_sample raw;
  memcpy(&raw, sample->rankscope_private, sizeof raw);
  if (raw.address != sample->addr) raw.variable = 0;  // the program has changed it
  if (raw.ip != sample->ip) raw.instruction = 0;
  raw.ip = sample->ip;
  raw.address = sample->addr;
  raw.time = sample->time;
  raw.latency = sample->weight;
  raw.tid = (int32_t)sample->tid;
  raw.cpu = (int32_t)sample->cpu;

  if (gathering.is_on && !gathering.samples) gathering.samples = malloc(CHUNK_SAMPLES * sizeof raw);
  if (!gathering.samples) return append(output->rankscope_raw, &raw, 1);
  if (gathering.count == CHUNK_SAMPLES || gathering.file != output->rankscope_raw) flush();
  gathering.file = output->rankscope_raw;
  gathering.samples[gathering.count++] = raw;
  return 0;
}

static char *joined(const char *folder, const char *rest, bool *failed) {
  char *path = NULL;
  if (folder && asprintf(&path, "%s%s", folder, rest) >= 0) return path;
  *failed = true;
  return NULL;
}

// Mitos has no call that ends an output, so the names are never freed.
int rankscope_mitos_adopt(struct mitos_output *output, const char *folder) {
  if (!output) return no_output();
  bool failed = false;
  char *here = folder[0] == '/' ? NULL : getcwd(NULL, 0);
  char *start = joined(here ? here : "", here ? "/" : "", &failed);
  char *whole = joined(start, folder, &failed);
  free(here);
  free(start);
  *output = (struct mitos_output){.dname_topdir = joined(folder, "", &failed),
                                  .dname_datadir = joined(folder, "/data", &failed),
                                  .dname_srcdir = joined(folder, "/src", &failed),
                                  .dname_hwdatadir = joined(folder, "/hwdata", &failed),
                                  .fname_raw = joined(folder, "/data/raw_samples", &failed),
                                  .fname_processed = joined(folder, "/data/samples.csv", &failed),
                                  .rankscope_folder = whole,
                                  .rankscope_raw = joined(whole, "/data/raw_samples", &failed)};
  output->ok = !failed;
  return failed;
}

int rankscope_mitos_create(struct mitos_output *output, long run, long part) {
  char name[NAME_SIZE];
  snprintf(name, sizeof name, "mitos_%ld_out_%ld_", run, part);
  if (rankscope_mitos_adopt(output, name) != 0) return 1;
  if (!rankscope_probe_expect_accesses()) return 0;
  output->ok = mkdir(name, 0777) == 0 && mkdir(output->dname_datadir, 0777) == 0 &&
               mkdir(output->dname_srcdir, 0777) == 0 && mkdir(output->dname_hwdatadir, 0777) == 0;
  int fd = output->ok ? open(output->fname_raw, O_WRONLY | O_CREAT | O_CLOEXEC, 0666) : -1;
  output->ok = fd >= 0 && close(fd) == 0;
  return output->ok ? 0 : fail("mitos-create", "Mitos_create_output cannot make", output->rankscope_folder);
}

static int check(const struct mitos_output *output) {
  if (!rankscope_probe_expect_accesses()) return 0;
  return output && output->rankscope_folder ? !output->ok : no_output();
}

int Mitos_pre_process(struct mitos_output *output) { return check(output); }

// Programs call this while another rank is merging, so it must not need the folder.
int Mitos_add_offsets(const char *offset_file, struct mitos_output *output) {
  (void)offset_file;
  return check(output);
}

int Mitos_process_binary(const char *binary, struct mitos_output *output) {
  (void)binary;
  return check(output);
}

int rankscope_mitos_ask(const char *task, const char *folder, const char *const *arguments, size_t count) {
  if (!rankscope_probe_expect_accesses()) return 0;
  if (!folder) return no_output();
  output_release();  // a handler may have thrown an exception
  const char *start[] = {"rankscope", "run", "--for-mitos", "--", task, folder};
  const size_t fixed = sizeof start / sizeof *start;
  const char **command = calloc(fixed + count + 1, sizeof *command);
  if (!command) return fail("mitos-memory", "cannot work on", folder);
  for (size_t i = 0; i < fixed + count; i++) command[i] = i < fixed ? start[i] : arguments[i - fixed];
  int failed = rankscope_probe_run_helper(command);
  free(command);
  return failed;
}

int rankscope_mitos_merge(long run, char *result, size_t room) {
  snprintf(result, room, "mitos_%ld_out_result", run);
  return rankscope_mitos_ask("merge", result, NULL, 0);
}

static int note_first_offset(struct dl_phdr_info *object, size_t size, void *offset) {
  (void)size;
  *(uint64_t *)offset = object->dlpi_addr;
  return 1;
}

// Returns whether it has written the file.
int rankscope_mitos_save_offset(const char *file) {
  uint64_t offset = 0;
  dl_iterate_phdr(note_first_offset, &offset);
  FILE *stream = rankscope_probe_expect_accesses() ? fopen(file, "we") : NULL;
  if (!stream) return 0;
  fprintf(stream, "%" PRIu64 "\n", offset);
  return fclose(stream) == 0;
}
