#include "abi.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "link.h"

struct abi abi;
struct library mpi;

static bool find_functions(void) {
  bool all = true;
#define X(name, ...) all &= (*(void **)&mpi.name = link_symbol("PMPI_" #name)) != NULL;
  REQUIRED_FUNCTIONS(X)
#undef X
  *(void **)&mpi.Group_from_session_pset = link_symbol("PMPI_Group_from_session_pset");
  return all;
}

// A program holds its own live copy of the library's variables that it names (a copy relocation).
static word find_variable(const char *name) {
  void *address = dlsym(RTLD_DEFAULT, name);
  return (word)(address ? address : link_symbol(name));
}

static bool is_standard_abi(void) {
  int (*get_version)(int *, int *) = link_symbol("PMPI_Abi_get_version");
  int major = 0;
  int minor = 0;
  // MPICH's ordinary library has the function too, and answers -1.
  return get_version && get_version(&major, &minor) == 0 && major == 1;
}

static bool is_mpich(const char *version) {
  if (strstr(version, "trampoline")) return false;  // MPItrampoline names the library behind its own interface
  return strstr(version, "MPICH") || strstr(version, "MVAPICH") || strstr(version, "Intel(R) MPI");
}

static bool resolve(struct predefined *handle) {
  if (handle->symbol) handle->value = find_variable(handle->symbol);
  return handle->value != 0;
}

bool abi_detect(void) {
  static char version[ABI_MAX_VERSION_STRING + 1];
  int length = 0;
  bool usable = find_functions();
  if (mpi.Get_library_version) mpi.Get_library_version(version, &length);
  snprintf(mpi.version, sizeof mpi.version, "%.*s", (int)strcspn(version, "\n"), version);
  if (!usable) return false;

  enum family family = FAMILY_MPICH;
  if (is_standard_abi()) {
    family = FAMILY_STANDARD;
  } else if (link_symbol("ompi_mpi_comm_world")) {
    family = FAMILY_OPEN_MPI;
  } else if (!is_mpich(version)) {
    return false;
  }
  abi = abi_constants[family];
  mpi.handle_mask = abi.handle_size == 4 ? (word)UINT32_MAX : -1;
  // MPICH 4.0 and 5.0 leave the status of an earlier request there, behind either interface.
  mpi.isendrecv_fills_status = strstr(version, "Open MPI") != NULL;
  return resolve(&abi.comm_world) && resolve(&abi.comm_null) && resolve(&abi.type_null) && resolve(&abi.byte) &&
         resolve(&abi.no_op) && resolve(&abi.comm_self) && resolve(&abi.group_null) && resolve(&abi.info_null) &&
         resolve(&abi.request_null) && resolve(&abi.message_no_proc);
}
