// Wrappers of functions newer than MPI 3.1 cannot be exported: programs test for those functions by weak
// symbol, and would call one that the library lacks. So where the library has one, we redirect it by hand:
//
// 1. in each loaded object, the slots that hold (or will hold) the function's address;
// 2. in the library's symbol table, its value, so that dlsym and objects loaded later find the wrapper too.
//
// The same is done for all functions if the loader finds the library before us, as it does when the probe is not
// preloaded but needed by a library of timers.
#include <dlfcn.h>
#include <stdio.h>

#include "link.h"
#include "object.h"

#if defined(__x86_64__)
enum { JUMP_SLOT = R_X86_64_JUMP_SLOT };
#elif defined(__aarch64__)
enum { JUMP_SLOT = R_AARCH64_JUMP_SLOT };
#else
#error "the probe supports x86-64 and AArch64"
#endif

struct redirect {
  word from, to;
};

static void *wanted[FUNCTIONS][SPELLINGS];  // the wrapper, if calls are to be sent there

static struct redirect redirect_for(const char *name) {
  enum spelling spelling = name[0] == 'P' ? SPELLING_PMPI : SPELLING_MPI;
  if (spelling == SPELLING_PMPI) name++;
  const struct function *function = function_named(name);
  if (!function || !wanted[function - functions][spelling]) return (struct redirect){0};
  return (struct redirect){(word)function->next[spelling], (word)wanted[function - functions][spelling]};
}

static void redirect_slots(const struct dl_phdr_info *object, const struct dynamic *dynamic, struct relocations list) {
  for (size_t i = 0; i < list.count; i++) {
    const Elf64_Rela *relocation = &list.first[i];
    const Elf64_Sym *symbol = &dynamic->symbols[ELF64_R_SYM(relocation->r_info)];
    struct redirect redirect = redirect_for(dynamic->strings + symbol->st_name);
    if (!redirect.to) continue;
    word *slot = (word *)(object->dlpi_addr + relocation->r_offset);
    bool lazy = ELF64_R_TYPE(relocation->r_info) == JUMP_SLOT;
    if (lazy || *slot == redirect.from) object_poke(object, slot, redirect.to);
  }
}

static void redirect_symbols(const struct dl_phdr_info *object, const struct dynamic *dynamic) {
  for (size_t i = 0; i < dynamic->symbol_count; i++) {
    Elf64_Sym *symbol = &dynamic->symbols[i];
    struct redirect redirect = redirect_for(dynamic->strings + symbol->st_name);
    if (redirect.to && (word)(object->dlpi_addr + symbol->st_value) == redirect.from) {
      object_poke(object, (word *)&symbol->st_value, redirect.to - (word)object->dlpi_addr);
    }
  }
}

static int redirect_object(struct dl_phdr_info *object, size_t size, void *library_address) {
  (void)size;
  struct dynamic dynamic = object_dynamic(object);
  redirect_slots(object, &dynamic, dynamic.calls);
  redirect_slots(object, &dynamic, dynamic.data);
  if (object_contains(object, (word)library_address)) redirect_symbols(object, &dynamic);
  return 0;
}

// The program, a tool preloaded before us or the probe itself may define the name first, and then keeps its calls.
static bool is_shadowed(const struct function *function, enum spelling spelling, const char *name) {
  void *first = dlsym(RTLD_DEFAULT, name);
  if (!first) dlerror();
  if (!first || first == function->next[spelling]) return false;
  // A program without PIE that takes a function's address lends it a stub, which defines nothing.
  Dl_info info;
  const Elf64_Sym *symbol = NULL;
  return dladdr1(first, &info, (void **)&symbol, RTLD_DL_SYMENT) && symbol && symbol->st_shndx != SHN_UNDEF;
}

static void *own_handle(void) {
  Dl_info info;
  return dladdr(wanted, &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

void attach_wrappers(bool library_may_lead) {
  void *own = library_may_lead ? own_handle() : NULL;
  void *library_address = NULL;
  for (int i = 0; i < FUNCTIONS; i++) {
    const struct function *function = &functions[i];
    if ((!own && !function->unexported[SPELLING_PMPI]) || !function->next[SPELLING_PMPI]) continue;
    for (enum spelling spelling = 0; spelling < SPELLINGS; spelling++) {
      char name[64];
      snprintf(name, sizeof name, "%s%s", spelling == SPELLING_PMPI ? "P" : "", function->name);
      if (!function->next[spelling] || is_shadowed(function, spelling, name)) continue;
      wanted[i][spelling] = function->unexported[spelling] ? function->unexported[spelling] : dlsym(own, name);
      library_address = function->next[SPELLING_PMPI];
    }
  }
  if (library_address) dl_iterate_phdr(redirect_object, library_address);
}
