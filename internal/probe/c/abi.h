// The MPI library that this process uses: its binary interface, and the functions that the probe calls itself.
#pragma once

#include "abi_constants.h"
#include "base.h"

#pragma GCC visibility push(hidden)

#define REQUIRED_FUNCTIONS(X)                                   \
  X(Barrier, word)                                              \
  X(Cart_shift, word, int, int, int *, int *)                   \
  X(Cartdim_get, word, int *)                                   \
  X(Comm_create_keyval, void *, void *, int *, void *)          \
  X(Comm_free, word *)                                          \
  X(Comm_get_parent, word *)                                    \
  X(Comm_group, word, word *)                                   \
  X(Comm_rank, word, int *)                                     \
  X(Comm_remote_group, word, word *)                            \
  X(Comm_remote_size, word, int *)                              \
  X(Comm_set_attr, word, int, void *)                           \
  X(Comm_size, word, int *)                                     \
  X(Comm_split, word, int, int, word *)                         \
  X(Comm_split_type, word, int, int, word, word *)              \
  X(Comm_test_inter, word, int *)                               \
  X(Dist_graph_neighbors_count, word, int *, int *, int *)      \
  X(Error_class, int, int *)                                    \
  X(Finalized, int *)                                           \
  X(Get_count, const void *, word, int *)                       \
  X(Get_elements_x, const void *, word, int64_t *)              \
  X(Get_library_version, char *, int *)                         \
  X(Graph_neighbors_count, word, int, int *)                    \
  X(Group_free, word *)                                         \
  X(Group_rank, word, int *)                                    \
  X(Group_size, word, int *)                                    \
  X(Group_translate_ranks, word, int, const int *, word, int *) \
  X(Ibarrier, word, word *)                                     \
  X(Ibcast, void *, int, word, int, word, word *)               \
  X(Initialized, int *)                                         \
  X(Probe, int, int, word, word)                                \
  X(Query_thread, int *)                                        \
  X(Iprobe, int, int, word, int *, word)                        \
  X(Recv, void *, int, word, int, int, word, word)              \
  X(Send, const void *, int, word, int, int, word)              \
  X(Test, word *, int *, word)                                  \
  X(Test_cancelled, const void *, int *)                        \
  X(Topo_test, word, int *)                                     \
  X(Type_size_x, word, int64_t *)                               \
  X(Win_get_group, word, word *)

// A `word *` that receives a handle must point to 0, since MPICH fills only its low half.
struct library {
#define X(name, ...) int (*name)(__VA_ARGS__);
  REQUIRED_FUNCTIONS(X)
#undef X
  int (*Group_from_session_pset)(word, const char *, word *);
  word handle_mask;
  bool isendrecv_fills_status;
  char version[256];
};

extern struct abi abi;
extern struct library mpi;

// Fills in `abi` and `mpi`. False if the library is none that we know.
bool abi_detect(void);

INLINE word handle_at(const void *handles, size_t i) {
  return abi.handle_size == 4 ? (word)((const uint32_t *)handles)[i] : ((const word *)handles)[i];
}

INLINE int status_field(const void *status, int offset) { return *(const int *)((const char *)status + offset); }

#pragma GCC visibility pop
