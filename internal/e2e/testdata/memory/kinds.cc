// Walks memory of every kind, each under a timer that has the name of the mark on its allocation.
#include <dlfcn.h>
#include <mpi.h>
#include <rankscope.h>
#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <vector>

#include "walk.h"

namespace grid {
char global_table[WALKED_BYTES];
}

static void visit(const char *name, void *block, size_t bytes = WALKED_BYTES) {
  memset(block, 0, bytes);
  rankscope_begin(name);
  walk_for(0.02, block, bytes);
  rankscope_end(name);
}

// The allocator gives each of these the address of the one before.
static bool reuse_an_address() {
  enum { BYTES = 1 << 16 };
  void *first = malloc(BYTES);  // site: first
  visit("first", first, BYTES);
  auto address = reinterpret_cast<uintptr_t>(first);
  free(first);
  void *second = malloc(BYTES);  // site: second
  visit("second", second, BYTES);
  bool reused = reinterpret_cast<uintptr_t>(second) == address;
  free(second);
  return reused;
}

static void use_the_heap() {
  void *block = calloc(WALKED_BYTES, 1);  // site: calloc
  visit("calloc", block);
  block = realloc(block, 2 * WALKED_BYTES);  // site: realloc
  visit("realloc", block);
  free(block);
  if (posix_memalign(&block, 4096, WALKED_BYTES) != 0) abort();  // site: posix_memalign
  visit("posix_memalign", block);
  free(block);
  char *array = new char[WALKED_BYTES];  // site: new
  visit("new", array);
  delete[] array;
  struct node {
    char cells[256];
  } *small = new node;  // site: small
  visit("small", small, sizeof *small);
  delete small;
  std::vector<char> vector(WALKED_BYTES);  // site: vector
  visit("vector", vector.data());
  block = mmap(nullptr, WALKED_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);  // site: mmap
  visit("mmap", block);
  munmap(block, WALKED_BYTES);
}

static void use_mpis_memory() {
  void *block;
  MPI_Alloc_mem(WALKED_BYTES, MPI_INFO_NULL, &block);  // site: alloc_mem
  visit("alloc_mem", block);
  MPI_Free_mem(block);
  MPI_Win window;
  MPI_Win_allocate(WALKED_BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &block, &window);  // site: win_allocate
  visit("win_allocate", block);
  MPI_Win_free(&window);
}

static void use_a_stack(const char *name) {
  char local[1 << 16];
  visit(name, local, sizeof local);
}

static void register_an_array() {
  void *block = malloc(WALKED_BYTES);  // site: unregistered
  const size_t extents[] = {128, 1024};
  rankscope_register_array("pressure", block, sizeof(double), 2, extents);
  visit("registered", block);
  rankscope_unregister_array("pressure");
  visit("unregistered", block);
  free(block);
}

int main(int argc, char **argv) {
  void *early = malloc(WALKED_BYTES);  // site: early
  int provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  visit("early", early);
  visit("global", grid::global_table);
  if (reuse_an_address()) fputs("an address was reused\n", stdout);
  use_the_heap();
  use_mpis_memory();
  use_a_stack("stack");
  std::thread(use_a_stack, "thread's stack").join();
  register_an_array();
  rankscope_begin("library");
  reinterpret_cast<void (*)()>(dlsym(dlopen(argv[1], RTLD_NOW), "walk_in_library"))();
  rankscope_end("library");
  Dl_info found;
  if (dladdr(dlsym(RTLD_DEFAULT, "munmap"), &found)) printf("munmap is in %s\n", strrchr(found.dli_fname, '/') + 1);
  MPI_Finalize();
}
