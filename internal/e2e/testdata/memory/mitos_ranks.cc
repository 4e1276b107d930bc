// Each rank samples a walk of a global table with Mitos's calls, and rank 0 merges while the others are still closing.
#include <mpi.h>
#include <unistd.h>

#include "src/Mitos.h"
#include "src/virtual_address_writer.h"
#include "walk.h"

char table[WALKED_BYTES], unsampled[WALKED_BYTES];
static thread_local mitos_output output;
static int written;

static void write_down(perf_event_sample *sample, void *) { written += Mitos_write_sample(sample, &output) == 0; }

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  int failed = Mitos_create_output(&output, 7, rank);
  Mitos_save_virtual_address_offset("offset");
  failed |= Mitos_pre_process(&output);
  Mitos_set_pid(getpid());
  Mitos_set_handler_fn(write_down, nullptr);
  Mitos_set_sample_event_period(4000);
  Mitos_set_sample_latency_threshold(4);
  walk(unsampled);
  failed |= Mitos_begin_sampler();
  walk(table);
  Mitos_end_sampler();
  walk(unsampled);
  printf("rank %d wrote %d\n", rank, written);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) {
    std::string folder;
    mitos_output result;
    failed |= Mitos_merge_files(7, folder);
    failed |= Mitos_set_result_mout(&result, folder);
    failed |= Mitos_process_binary(argv[0], &result);
    failed |= Mitos_post_process(argv[0], &result, folder);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  failed |= Mitos_add_offsets("offset", &output);
  MPI_Finalize();
  return failed;
}
