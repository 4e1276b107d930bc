// Uses Mitos's calls without MPI, in the way that its argument names. It checks what its handlers get by itself.
#include <omp.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../src/Mitos.h"
#include "walk.h"

enum { COLUMNS = 128, ROWS = WALKED_BYTES / sizeof(double) / COLUMNS };

static thread_local mitos_output output;
static thread_local std::vector<perf_event_sample> received;
static volatile sig_atomic_t child_signals;

static void keep(perf_event_sample *sample, void *) { received.push_back(*sample); }

static void write_down(perf_event_sample *sample, void *) {
  assert(sample->tid == (uint32_t)gettid() && sample->pid == (uint32_t)getpid());
  assert(Mitos_write_sample(sample, &output) == 0);
  received.push_back(*sample);
}

static char *new_grid(const char *name) {
  char *grid = (char *)calloc(WALKED_BYTES, 1);
  size_t extents[] = {COLUMNS, ROWS};
  Mitos_add_symbol(name, grid, sizeof(double), extents, 2);
  return grid;
}

static void sample_walk(const char *block) {
  assert(Mitos_begin_sampler() == 0);
  walk(block);
  Mitos_end_sampler();
}

// One block has two names in turn within a region. Only the samples of the second are written, and only afterwards.
static void serial() {
  assert(Mitos_create_output(&output, 1) == 0);
  assert(chdir("/") == 0);
  Mitos_set_handler_fn(keep, nullptr);
  char *grid = new_grid("first");
  Mitos_begin_sampler();
  walk_for(0.08, grid, WALKED_BYTES);
  Mitos_remove_symbol("first");
  size_t extents[] = {COLUMNS, ROWS};
  Mitos_add_symbol("second", grid, sizeof(double), extents, 2);
  walk(grid);
  Mitos_end_sampler();
  std::map<std::string, int> counts;
  for (perf_event_sample &sample : received) {
    size_t offset = sample.addr - (uint64_t)grid;
    assert(Mitos_resolve_symbol(&sample) == (offset >= WALKED_BYTES));
    if (offset >= WALKED_BYTES) continue;
    assert(sample.data_size == sizeof(double) && sample.num_dims == 2 && strcmp(sample.mem_op, "Load") == 0);
    assert(Mitos_x_index(&sample) == long(offset / 8 % COLUMNS) &&
           Mitos_y_index(&sample) == long(offset / 8 / COLUMNS));
    assert(Mitos_z_index(&sample) == 0 && (strcmp(sample.data_symbol, "second") == 0 || !counts["second"]));
    counts[sample.data_symbol]++;
    if (strcmp(sample.data_symbol, "second") == 0) assert(Mitos_write_sample(&sample, &output) == 0);
  }
  std::cout << "at " << (uint64_t)grid << " first " << counts["first"] << " second " << counts["second"] << "\n";
  assert(Mitos_post_process("", &output, output.dname_topdir) == 0);
}

static void threads() {
#pragma omp parallel num_threads(3)
  {
    std::string name = "grid" + std::to_string(omp_get_thread_num());
    char *grid = new_grid(name.c_str());
    assert(Mitos_create_output(&output, 1, gettid()) == 0);
    Mitos_set_pid(gettid());
    Mitos_set_handler_fn(write_down, nullptr);
    sample_walk(grid);
    sample_walk(grid);
    printf("%s %d %zu\n", name.c_str(), gettid(), received.size());
  }
  std::string folder;
  mitos_output result;
  assert(Mitos_merge_files(1, folder) == 0 && Mitos_merge_files(1, folder) == 0);
  assert(Mitos_set_result_mout(&result, folder) == 0 && Mitos_post_process("", &result) == 0);
  assert(Mitos_modify_samples(folder, {{"walk.h", "mitos_alone.cc"}}) == 0 &&
         Mitos_copy_sources(folder, {__FILE__}) == 0);
}

static void misuse() {
  char *grid = new_grid("grid");
  Mitos_end_sampler();
  sample_walk(grid);  // with no handler
  Mitos_set_handler_fn(keep, nullptr);
  Mitos_begin_sampler();
  Mitos_begin_sampler();
  Mitos_end_sampler();
  assert(received.size() < 10);
  size_t count = received.size();
  walk(grid);
  Mitos_end_sampler();
  assert(received.size() == count);

  size_t extents[16] = {SIZE_MAX, 2};
  Mitos_add_symbol(nullptr, grid, 1, extents, 0);
  Mitos_add_symbol("bad", nullptr, 1, extents, 0);
  Mitos_add_symbol("bad", grid, 0, extents, 0);
  Mitos_add_symbol("bad", grid, 1, nullptr, 1);
  Mitos_add_symbol("bad", grid, 1, extents, 2);
  Mitos_add_symbol("bad", grid, 1, extents, 16);
  Mitos_remove_symbol(nullptr);
  for (int i = 0; i < 9000; i++) {
    Mitos_add_symbol("passing", grid, 1, nullptr, 0);
    Mitos_remove_symbol("passing");
  }
  perf_event_sample made_up = {};
  made_up.addr = (uint64_t)grid;
  assert(Mitos_resolve_symbol(&made_up) == 0 && strcmp(made_up.data_symbol, "grid") == 0);
  assert(Mitos_resolve_symbol(nullptr) == 1 && Mitos_x_index(nullptr) == -1);

  assert(Mitos_create_output(nullptr, 1) == 1 && Mitos_pre_process(nullptr) == 1 &&
         Mitos_post_process(nullptr, nullptr) == 1);
  assert(Mitos_write_sample(&made_up, &output) == 1 && Mitos_post_process(nullptr, &output) == 1);
  std::string folder;
  assert(Mitos_merge_files(1, folder) == 1);
  assert(Mitos_create_output(&output, 2) == 0 && Mitos_write_sample(nullptr, &output) == 1);
  assert(Mitos_post_process(nullptr, &output) == 0);
  assert(mkdir("gone", 0777) == 0 && chdir("gone") == 0 && rmdir("../gone") == 0);  // not even root can write here
  assert(Mitos_create_output(&output, 3) == 1 && Mitos_write_sample(&made_up, &output) == 1);
  Mitos_set_pid(getppid());
  assert(Mitos_begin_sampler() == 1);
}

int main(int, char **argv) {
  signal(SIGCHLD, [](int) { child_signals = 1; });
  Mitos_set_sample_time_frequency(20000);
  std::string way = argv[1];
  LOG_LOW("quiet " << way);
  (way == "serial" ? serial : way == "threads" ? threads : misuse)();
  assert(!child_signals && wait(nullptr) == -1);
}
