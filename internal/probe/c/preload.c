// A library of its own that tells the probe of each allocation. It is preloaded only for `run --memory`, and before
// any allocator that the user preloads, whereas the probe comes last.
#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "allocators.h"

#pragma weak rankscope_probe_allocated
#pragma weak rankscope_probe_releasing

// A sanitizer or another tool may allocate while we look for its functions, and so does dlsym.
enum { EARLY_SIZE = 16384, EARLY_ALIGNMENT = 16 };
static _Alignas(EARLY_ALIGNMENT) char early[EARLY_SIZE];
static size_t early_used;

// Allocators call mmap and each other, and so does the probe. Only the outermost call is the program's.
static __thread struct { bool inside, searching; } self __attribute__((tls_model("initial-exec")));

static COLD void *find(void **place, const char *name) {
  if (self.searching) return NULL;
  int saved_errno = errno;
  self.searching = true;
  STORE(*place, dlsym(RTLD_NEXT, name));
  self.searching = false;
  errno = saved_errno;
  return *place;
}

// Declares `next`, the function that ours hides. It is null while this thread is looking for one.
#define FIND_NEXT(function) \
  static void *found;       \
  __typeof__(&(function)) next = LIKELY(LOAD(found)) ? found : find(&found, #function)

static COLD void *allocate_early(size_t size) {
  size_t room = (size + EARLY_ALIGNMENT) / EARLY_ALIGNMENT * EARLY_ALIGNMENT;
  size_t start = size < EARLY_SIZE ? __atomic_fetch_add(&early_used, room, __ATOMIC_RELAXED) : EARLY_SIZE;
  return start + size < EARLY_SIZE ? early + start : NULL;
}

INLINE bool is_early(const void *block) { return (uintptr_t)block - (uintptr_t)early < EARLY_SIZE; }

// A sanitizer allocates as it starts, when its versions of the functions that the probe calls would still crash. It has
// started by the time that this library does.
__attribute__((weak)) void __sanitizer_set_report_path(const char *path);  // NOLINT(bugprone-reserved-identifier)
static bool has_started;

INLINE bool enter(void) {
  if (UNLIKELY(self.inside || !rankscope_probe_allocated)) return false;
  if (UNLIKELY(__sanitizer_set_report_path && !has_started)) return false;
  self.inside = true;
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  return true;
}

INLINE void leave(bool outermost) {
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  if (LIKELY(outermost)) self.inside = false;
}

// Inlined, this sees the frame of the wrapper's caller.
INLINE void *leave_with(bool outermost, enum allocation kind, void *block, size_t size) {
  if (LIKELY(outermost && block && block != MAP_FAILED))
    rankscope_probe_allocated(kind, (word)block, size, __builtin_dwarf_cfa(), (word)__builtin_return_address(0));
  leave(outermost);
  return block;
}

EXPORT void *malloc(size_t size) {
  FIND_NEXT(malloc);
  if (UNLIKELY(!next)) return allocate_early(size);
  bool outermost = enter();
  return leave_with(outermost, BLOCK, next(size), size);
}

EXPORT void *calloc(size_t count, size_t size) {
  FIND_NEXT(calloc);
  if (UNLIKELY(!next)) return allocate_early(count * size);
  bool outermost = enter();
  return leave_with(outermost, BLOCK, next(count, size), count * size);
}

EXPORT void free(void *block) {
  FIND_NEXT(free);
  if (UNLIKELY(!next || is_early(block))) return;
  bool outermost = enter();
  if (LIKELY(outermost)) rankscope_probe_releasing(BLOCK, (word)block, 0);
  next(block);
  leave(outermost);
}

EXPORT void *realloc(void *block, size_t size) {
  FIND_NEXT(realloc);
  if (UNLIKELY(!next || is_early(block))) {
    if (block && !is_early(block)) return NULL;
    size_t most = block ? (size_t)(early + EARLY_SIZE - (char *)block) : 0;
    void *moved = malloc(size);
    if (moved && block) memmove(moved, block, size < most ? size : most);
    return moved;
  }
  bool outermost = enter();
  if (LIKELY(outermost)) rankscope_probe_releasing(BLOCK, (word)block, 0);
  return leave_with(outermost, BLOCK, next(block, size), size);
}

EXPORT int posix_memalign(void **block, size_t alignment, size_t size) {
  FIND_NEXT(posix_memalign);
  if (UNLIKELY(!next)) return ENOMEM;
  bool outermost = enter();
  int error = next(block, alignment, size);
  leave_with(outermost, BLOCK, error ? NULL : *block, size);
  return error;
}

#define RETURN_BLOCK(function, ...) \
  FIND_NEXT(function);              \
  bool outermost = enter();         \
  return leave_with(outermost, BLOCK, next ? next(__VA_ARGS__) : NULL, size)

EXPORT void *aligned_alloc(size_t alignment, size_t size) { RETURN_BLOCK(aligned_alloc, alignment, size); }
EXPORT void *memalign(size_t alignment, size_t size) { RETURN_BLOCK(memalign, alignment, size); }
EXPORT void *valloc(size_t size) { RETURN_BLOCK(valloc, size); }
EXPORT void *pvalloc(size_t size) { RETURN_BLOCK(pvalloc, size); }

// UCX and Open MPI learn of unmapping by overwriting the code that dlsym gives for these three, and that has to be the
// C library's, which `free` uses too. So ours have a version that is not the default: programs that were linked with
// the C library ask for just that version, and dlsym passes it over.
#if defined(__x86_64__)
#define FIRST_GLIBC "GLIBC_2.2.5"
#else
#define FIRST_GLIBC "GLIBC_2.17"
#endif
#define EXPORT_BY_VERSION(function, name) __asm__(".symver " #function "," #name "@" FIRST_GLIBC)

// An allocator that is setting itself up may not be re-entered, as dlsym would do. So these three are looked up when
// this library starts, and until then go straight to the kernel.
static __typeof__(&mmap) next_mmap;
static __typeof__(&munmap) next_munmap;
static __typeof__(&mremap) next_mremap;

__attribute__((constructor)) static void start(void) {
  next_mmap = dlsym(RTLD_NEXT, "mmap");
  next_munmap = dlsym(RTLD_NEXT, "munmap");
  next_mremap = dlsym(RTLD_NEXT, "mremap");
  has_started = true;
}

EXPORT void *rankscope_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset) {
  bool outermost = enter();
  void *pages = next_mmap ? next_mmap(address, size, protection, flags, fd, offset)
                          : (void *)syscall(SYS_mmap, address, size, (long)protection, (long)flags, (long)fd, offset);
  return leave_with(outermost, MAPPING, pages, size);
}

EXPORT __typeof__(mmap) rankscope_mmap64 __attribute__((alias("rankscope_mmap")));

EXPORT int rankscope_munmap(void *address, size_t size) {
  bool outermost = enter();
  if (outermost) rankscope_probe_releasing(MAPPING, (word)address, size);
  int result = next_munmap ? next_munmap(address, size) : (int)syscall(SYS_munmap, address, size);
  leave(outermost);
  return result;
}

EXPORT void *rankscope_mremap(void *address, size_t old_size, size_t size, int flags, ...) {
  va_list more;
  va_start(more, flags);
  void *wish = va_arg(more, void *);
  va_end(more);
  if (!(flags & ~MREMAP_MAYMOVE)) wish = NULL;
  bool outermost = enter();
  if (outermost) rankscope_probe_releasing(MAPPING, (word)address, old_size);
  void *pages = next_mremap ? next_mremap(address, old_size, size, flags, wish)
                            : (void *)syscall(SYS_mremap, address, old_size, size, (long)flags, wish);
  return leave_with(outermost, MAPPING, pages, size);
}

EXPORT_BY_VERSION(rankscope_mmap, mmap);
EXPORT_BY_VERSION(rankscope_mmap64, mmap64);
EXPORT_BY_VERSION(rankscope_munmap, munmap);
EXPORT_BY_VERSION(rankscope_mremap, mremap);
