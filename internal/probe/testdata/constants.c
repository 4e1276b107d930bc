// Prints each constant of the probe that differs from this library's mpi.h.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stddef.h>
#include <stdio.h>

#include "../c/abi_constants.h"

static int checks;

static void check(const char *name, intptr_t ours, intptr_t theirs) {
  checks++;
  if (ours != theirs) printf("%s is %ld, not %ld\n", name, theirs, ours);
}

#define CHECK(ours, theirs) check(#theirs, ours, (intptr_t)(theirs))

static intptr_t handle(struct predefined p) { return p.symbol ? (intptr_t)dlsym(RTLD_DEFAULT, p.symbol) : p.value; }

int main(void) {
  const struct abi *abi = &abi_constants[FAMILY];
  CHECK(abi->handle_size, sizeof(MPI_Comm));
  CHECK(abi->handle_size, sizeof(MPI_Datatype));
  CHECK(abi->handle_size, sizeof(MPI_Request));
  CHECK(abi->handle_size, sizeof(MPI_Group));
  CHECK(abi->handle_size, sizeof(MPI_Op));
  CHECK(sizeof(void *), sizeof(MPI_File));
  CHECK(sizeof(int64_t), sizeof(MPI_Count));
  CHECK(abi->status_size, sizeof(MPI_Status));
  CHECK(1, sizeof(MPI_Status) <= ABI_MAX_STATUS_SIZE);
  CHECK(abi->source_offset, offsetof(MPI_Status, MPI_SOURCE));
  CHECK(abi->error_offset, offsetof(MPI_Status, MPI_ERROR));
  CHECK(abi->in_place, MPI_IN_PLACE);
  CHECK(abi->status_ignore, MPI_STATUS_IGNORE);
  CHECK(abi->status_ignore, MPI_STATUSES_IGNORE);
  CHECK(abi->proc_null, MPI_PROC_NULL);
  CHECK(abi->root, MPI_ROOT);
  CHECK(abi->cart, MPI_CART);
  CHECK(abi->graph, MPI_GRAPH);
  CHECK(abi->thread_multiple, MPI_THREAD_MULTIPLE);
  CHECK(abi->err_in_status, MPI_ERR_IN_STATUS);
  CHECK(abi->handle_size, sizeof(MPI_Win));
  CHECK(abi->handle_size, sizeof(MPI_Message));
  CHECK(abi->tag_offset, offsetof(MPI_Status, MPI_TAG));
  CHECK(abi->any_source, MPI_ANY_SOURCE);
  CHECK(abi->any_tag, MPI_ANY_TAG);
  CHECK(abi->err_arg, MPI_ERR_ARG);
  CHECK(1, MPI_ERR_COUNT < MPI_ERR_ARG && MPI_ERR_ROOT < MPI_ERR_ARG && MPI_ERR_ARG < MPI_ERR_TRUNCATE);
  CHECK(abi->err_truncate, MPI_ERR_TRUNCATE);
  CHECK(abi->lock_exclusive, MPI_LOCK_EXCLUSIVE);
  CHECK(abi->comm_type_shared, MPI_COMM_TYPE_SHARED);
  CHECK(handle(abi->comm_self), MPI_COMM_SELF);
  CHECK(handle(abi->group_null), MPI_GROUP_NULL);
  CHECK(handle(abi->request_null), MPI_REQUEST_NULL);
  CHECK(handle(abi->message_no_proc), MPI_MESSAGE_NO_PROC);
  CHECK(handle(abi->info_null), MPI_INFO_NULL);
  CHECK(handle(abi->comm_world), MPI_COMM_WORLD);
  CHECK(handle(abi->comm_null), MPI_COMM_NULL);
  CHECK(handle(abi->type_null), MPI_DATATYPE_NULL);
  CHECK(handle(abi->byte), MPI_BYTE);
  CHECK(handle(abi->no_op), MPI_NO_OP);
  CHECK(ABI_UNDEFINED, MPI_UNDEFINED);
  CHECK(1, MPI_MAX_LIBRARY_VERSION_STRING <= ABI_MAX_VERSION_STRING);
  printf("checked %d\n", checks);
  return 0;
}
