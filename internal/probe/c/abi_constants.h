// What differs between the three binary interfaces of MPI. A test holds these to each installed mpi.h.
#pragma once

#include <stdint.h>

enum family { FAMILY_OPEN_MPI, FAMILY_MPICH, FAMILY_STANDARD };

enum { ABI_UNDEFINED = -32766, ABI_MAX_VERSION_STRING = 8192, ABI_MAX_STATUS_SIZE = 32 };

// A predefined handle is the address of a symbol in Open MPI, and a number in the others.
struct predefined {
  intptr_t value;
  const char *symbol;
};

struct abi {
  int handle_size;  // of all handles but MPI_File, which is always a pointer
  int status_size, source_offset, tag_offset, error_offset;
  intptr_t in_place, status_ignore;
  int proc_null, root, cart, graph, thread_multiple, err_in_status;
  int err_arg;  // the last of the classes that blame an argument
  int any_source, any_tag, err_truncate, lock_exclusive, comm_type_shared;
  struct predefined comm_world, comm_self, comm_null, group_null, info_null, request_null, message_no_proc, type_null,
      byte, no_op;
};

static const struct abi abi_constants[] = {
    [FAMILY_OPEN_MPI] = {.handle_size = 8,
                         .status_size = 24,
                         .source_offset = 0,
                         .tag_offset = 4,
                         .error_offset = 8,
                         .in_place = 1,
                         .status_ignore = 0,
                         .proc_null = -2,
                         .root = -4,
                         .cart = 1,
                         .graph = 2,
                         .thread_multiple = 3,
                         .err_in_status = 18,
                         .any_source = -1,
                         .any_tag = -1,
                         .err_arg = 13,
                         .err_truncate = 15,
                         .lock_exclusive = 1,
                         .comm_type_shared = 0,
                         .comm_world = {.symbol = "ompi_mpi_comm_world"},
                         .comm_self = {.symbol = "ompi_mpi_comm_self"},
                         .group_null = {.symbol = "ompi_mpi_group_null"},
                         .info_null = {.symbol = "ompi_mpi_info_null"},
                         .comm_null = {.symbol = "ompi_mpi_comm_null"},
                         .request_null = {.symbol = "ompi_request_null"},
                         .message_no_proc = {.symbol = "ompi_message_no_proc"},
                         .type_null = {.symbol = "ompi_mpi_datatype_null"},
                         .byte = {.symbol = "ompi_mpi_byte"},
                         .no_op = {.symbol = "ompi_mpi_op_no_op"}},
    [FAMILY_MPICH] = {.handle_size = 4,
                      .status_size = 20,
                      .source_offset = 8,
                      .tag_offset = 12,
                      .error_offset = 16,
                      .in_place = -1,
                      .status_ignore = 1,
                      .proc_null = -1,
                      .root = -3,
                      .cart = 2,
                      .graph = 1,
                      .thread_multiple = 3,
                      .err_in_status = 17,
                      .any_source = -2,
                      .any_tag = -1,
                      .err_arg = 12,
                      .err_truncate = 14,
                      .lock_exclusive = 234,
                      .comm_type_shared = 1,
                      .comm_world = {.value = 0x44000000},
                      .comm_self = {.value = 0x44000001},
                      .group_null = {.value = 0x08000000},
                      .info_null = {.value = 0x1c000000},
                      .comm_null = {.value = 0x04000000},
                      .request_null = {.value = 0x2c000000},
                      .message_no_proc = {.value = 0x6c000000},
                      .type_null = {.value = 0x0c000000},
                      .byte = {.value = 0x4c00010d},
                      .no_op = {.value = 0x5800000e}},
    [FAMILY_STANDARD] = {.handle_size = 8,
                         .status_size = 32,
                         .source_offset = 0,
                         .tag_offset = 4,
                         .error_offset = 8,
                         .in_place = 1,
                         .status_ignore = 0,
                         .proc_null = -3,
                         .root = -4,
                         .cart = 211,
                         .graph = 212,
                         .thread_multiple = 4096,
                         .err_in_status = 19,
                         .any_source = -1,
                         .any_tag = -2,
                         .err_arg = 13,
                         .err_truncate = 15,
                         .lock_exclusive = 301,
                         .comm_type_shared = 221,
                         .comm_world = {.value = 0x101},
                         .comm_self = {.value = 0x102},
                         .group_null = {.value = 0x108},
                         .info_null = {.value = 0x130},
                         .comm_null = {.value = 0x100},
                         .request_null = {.value = 0x180},
                         .message_no_proc = {.value = 0x129},
                         .type_null = {.value = 0x200},
                         .byte = {.value = 0x247},
                         .no_op = {.value = 0x3d}},
};
