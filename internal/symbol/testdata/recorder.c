// A stand-in for an MPI library. Each call prints the id that it was given, its return address as
// a virtual address of the calling module, and that module's path.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>

static int record(int id, void *return_address) {
  Dl_info info;
  struct link_map *module;
  if (!dladdr1(return_address, &info, (void **)&module, RTLD_DL_LINKMAP)) return 1;
  printf("%d %lu %s\n", id, (ElfW(Addr))return_address - module->l_addr, info.dli_fname);
  return 0;
}

int MPI_Barrier(int id) { return record(id, __builtin_return_address(0)); }
int PMPI_Barrier(int id) { return record(id, __builtin_return_address(0)); }
int MPI_Wait(int id) { return record(id, __builtin_return_address(0)); }
void mpi_barrier_(const int *id) { record(*id, __builtin_return_address(0)); }
