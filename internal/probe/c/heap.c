// Telling the sampler which block was allocated where, at a cost that a program can bear in every malloc.
//
// A large block gets its whole stack, from the unwinder. A small one gets only its caller, unless that is a library of
// the system: then it is the caller of `operator new`, whose frame size is learnt once, or else again the whole stack.
// The sampler mutes sites whose blocks come and go too fast. A bitmap says which blocks have been noted, so that
// freeing the others costs two loads.
#include "heap.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unwind.h>

#include "allocators.h"
#include "link.h"
#include "note.h"
#include "object.h"
#include "thread.h"

enum { LARGE_BLOCK_SIZE = 1024, STACK_DEPTH = 12, MOST_FRAMES_SKIPPED = 40, CALLERS = 4096 };

// A bit stands for 16 bytes, and a leaf of the bitmap for 256 MiB.
enum { GRAIN_SHIFT = 4, LEAF_SHIFT = 28, ADDRESS_BITS = 48 };

// What is known of a caller of malloc. Any other value is the size in words of the frame of `operator new`.
enum { CALLER_OWN = 0, CALLER_LOADER = 0xfffe, CALLER_LIBRARY = 0xffff };

static uint64_t **leaves;
static uint64_t callers[CALLERS];  // a return address from bit 16, and what is known of it
static word operator_new;

__attribute__((constructor)) static void find_operator_new(void) {
  if (LOAD(notes_state) == NOTES_UNOPENED && !getenv("RANKSCOPE_SAMPLE")) return;
  operator_new = (word)dlsym(RTLD_DEFAULT, "_Znwm");
  if (!operator_new) dlerror();
  for (int i = 0; i < CALLERS; i++) STORE(callers[i], 0);
}

// Makes `*place` point to zeroed pages, unless another thread is quicker.
static COLD void *provide(void *place, size_t size) {
  void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) return NULL;
  madvise(pages, size, MADV_NOHUGEPAGE);
  void *present = NULL;
  if (__atomic_compare_exchange_n((void **)place, &present, pages, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
    return pages;
  munmap(pages, size);
  return present;
}

INLINE uint64_t *bits_of(uint64_t address, bool make) {
  if (UNLIKELY(address >> ADDRESS_BITS || address % (1 << GRAIN_SHIFT))) return NULL;
  uint64_t **top = LOAD(leaves);
  if (UNLIKELY(!top) && !(make && (top = provide(&leaves, sizeof *top << (ADDRESS_BITS - LEAF_SHIFT))))) return NULL;
  uint64_t **place = &top[address >> LEAF_SHIFT];
  uint64_t *leaf = LOAD(*place);
  if (UNLIKELY(!leaf) && !(make && (leaf = provide(place, 1 << (LEAF_SHIFT - GRAIN_SHIFT - 3))))) return NULL;
  return &leaf[(address % (1 << LEAF_SHIFT) >> GRAIN_SHIFT) / 64];
}

INLINE uint64_t bit_of(uint64_t address) { return 1ULL << (address >> GRAIN_SHIFT) % 64; }

void heap_watch(const void *address) {
  int saved_errno = errno;
  uint64_t *bits = bits_of((uint64_t)address, true);
  if (bits) __atomic_or_fetch(bits, bit_of((uint64_t)address), __ATOMIC_RELAXED);
  errno = saved_errno;
}

struct walk {
  word first_address;  // the frames before it are left out
  int skipped, depth;
  uint64_t *stack;
  word first_function, second_frame;
};

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *data) {
  struct walk *walk = data;
  word address = (word)_Unwind_GetIP(context);
  if (!address) return _URC_END_OF_STACK;
  if (walk->depth == 0 && address != walk->first_address)
    return ++walk->skipped < MOST_FRAMES_SKIPPED ? _URC_NO_REASON : _URC_END_OF_STACK;
  if (walk->depth == 0) walk->first_function = (word)_Unwind_GetRegionStart(context);
  if (walk->depth == 1) walk->second_frame = (word)_Unwind_GetCFA(context);
  walk->stack[walk->depth++] = address;
  return walk->depth < STACK_DEPTH ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static bool is_system_library(const char *path) {
  static const char *const prefixes[] = {"libc.",   "libstdc++", "libc++", "libgfortran", "libgomp",     "libomp",
                                         "libiomp", "libifcore", "libmpi", "libopen-",    "librankscope"};
  const char *name = strrchr(path, '/');
  for (size_t i = 0; name && i < LENGTH(prefixes); i++) {
    if (strncmp(name + 1, prefixes[i], strlen(prefixes[i])) == 0) return true;
  }
  return false;
}

// Gives null if no file has that code. Since glibc 2.35 neither this nor the unwinder needs the loader's lock, whose
// holder may be waiting for our caller: a callback of dl_iterate_phdr in Python waits for the interpreter.
static const char *file_at(word address, uint64_t *base) {
#ifdef DLFO_EH_SEGMENT_TYPE
  struct dl_find_object object;
  if (_dl_find_object((void *)address, &object) != 0) return NULL;
  *base = object.dlfo_link_map->l_addr;
  return object.dlfo_link_map->l_name;
#else
  struct dl_phdr_info object;
  if (!object_find(address, &object)) return NULL;
  *base = object.dlpi_addr;
  return object.dlpi_name;
#endif
}

static COLD unsigned classify(const word *frame, word return_address) {
  uint64_t base = 0;
  uint64_t own_base = 0;
  const char *path = file_at(return_address - 1, &base);
  if (!path || !file_at((word)visit, &own_base)) return CALLER_OWN;
  // The loader's lists may be in no state to be walked, and the probe's own blocks are of no interest.
  if (base && (base == getauxval(AT_BASE) || base == own_base)) return CALLER_LOADER;
  if (!is_system_library(path)) return CALLER_OWN;
#if defined(__x86_64__)
  uint64_t stack[STACK_DEPTH];
  struct walk walk = {.first_address = return_address, .stack = stack};
  _Unwind_Backtrace(visit, &walk);
  word step = (walk.second_frame - (word)frame) / (word)sizeof(word);
  if (walk.depth > 1 && walk.first_function == operator_new && step > 0 && step < 64) return step;
#else
  (void)frame;
#endif
  return CALLER_LIBRARY;
}

INLINE unsigned caller_kind(const word *frame, word return_address) {
  uint64_t *entry = &callers[hash(return_address) % CALLERS];
  uint64_t known = LOAD(*entry);
  if (UNLIKELY(known >> 16 != (uint64_t)return_address)) {
    int saved_errno = errno;
    known = (uint64_t)return_address << 16 | classify(frame, return_address);
    STORE(*entry, known);
    errno = saved_errno;
  }
  return (uint16_t)known;
}

// What the library allocates inside an MPI call is its own affair, unless the call is there to allocate.
static bool is_allocating_window(void) {
  static const char *const names[] = {"MPI_Win_allocate", "MPI_Win_allocate_shared"};
  static uint32_t tags[LENGTH(names)];
  for (size_t i = 0; self.thread && i < LENGTH(names); i++) {
    if (!LOAD(tags[i])) STORE(tags[i], tag_of(KIND_THREAD, function_named(names[i])->id));
    if (self.thread->position->tag == tags[i]) return true;
  }
  return false;
}

static __attribute__((noinline)) void note_block(enum allocation kind, word address, size_t size, uint32_t key,
                                                 word site, bool unwinds) {
  int saved_errno = errno;
  enum urgency urgency = size < LARGE_BLOCK_SIZE ? SMALL_BLOCK : LARGE_BLOCK;
  uint64_t *bits = kind == BLOCK ? bits_of(address, true) : NULL;
  if ((bits || kind == MAPPING) && notes_have_room(urgency)) {
    uint64_t words[3 + STACK_DEPTH] = {address, size, key, site};
    struct walk walk = {.first_address = site, .stack = words + 3};
    if (unwinds) _Unwind_Backtrace(visit, &walk);
    enum note note = kind == BLOCK ? NOTE_ALLOCATED : NOTE_MAPPED;
    if (note_write(urgency, note, words, 3 + (walk.depth ? walk.depth : 1), NULL, 0) && bits)
      __atomic_or_fetch(bits, bit_of(address), __ATOMIC_RELAXED);
  }
  errno = saved_errno;
}

static COLD bool open_notes(void) {
  int saved_errno = errno;
  bool open = notes_are_open();
  errno = saved_errno;
  return open;
}

void rankscope_probe_allocated(enum allocation kind, word address, size_t size, const word *frame,
                               word return_address) {
  if (UNLIKELY(LOAD(notes_state) != NOTES_SHARED) && !open_notes()) return;
  if (UNLIKELY(!size || (self.frame && !is_allocating_window()))) return;
  unsigned caller = caller_kind(frame, return_address);
  if (UNLIKELY(caller == CALLER_LOADER)) return;
  word site = return_address;
  if (caller != CALLER_OWN && caller != CALLER_LIBRARY) site = frame[caller - 1];
  if (UNLIKELY(self.frame)) site = self.return_address;
  uint32_t key = hash(site * 64 + __builtin_clzll(size)) % SITE_KEYS;
  if (LOAD(channel)->muted[key]) return;
  note_block(kind, address, size, key, site, size >= LARGE_BLOCK_SIZE || caller == CALLER_LIBRARY);
}

static __attribute__((noinline)) void note_release(enum note note, word address, size_t size) {
  int saved_errno = errno;
  note_write(ESSENTIAL, note, (uint64_t[]){address, size}, note == NOTE_FREED ? 1 : 2, NULL, 0);
  errno = saved_errno;
}

void rankscope_probe_releasing(enum allocation kind, word address, size_t size) {
  if (UNLIKELY(kind == MAPPING)) {
    note_release(NOTE_UNMAPPED, address, size);
    return;
  }
  uint64_t *bits = bits_of(address, false);
  if (!bits || !(LOAD(*bits) & bit_of(address))) return;
  __atomic_and_fetch(bits, ~bit_of(address), __ATOMIC_RELAXED);
  note_release(NOTE_FREED, address, 0);
}
