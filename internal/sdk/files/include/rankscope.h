/* Named regions, which `rankscope run` records. Link with -lrankscope. Without `rankscope run` they write nothing. */
#ifndef RANKSCOPE_H
#define RANKSCOPE_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Regions nest, and each thread has its own. A name has 1 to 255 bytes, and is copied. Both return 0, or else -1. */
int rankscope_begin(const char *name);
int rankscope_end(const char *name);

/* Like rankscope_begin, but returns a copy of the name that lasts as long as the process, or else a null pointer. */
const char *rankscope_begin_named(const char *name);

/* Under `rankscope run --memory` or `--sample`, once any rank has called these, only what lies between them is sampled.
   They act on all threads of the process, and may be nested and repeated. */
void rankscope_sampling_begin(void);
void rankscope_sampling_end(void);

/* Gives memory a name and a shape for `rankscope memory`, until it is unregistered or freed. There are 0 to 15 extents,
   in the order of C's declarations: the last varies fastest. Both return 0, or -1 for a bad argument. */
int rankscope_register_array(const char *name, const void *address, size_t element_size, int dimensions,
                             const size_t *extents);
int rankscope_unregister_array(const char *name);

#ifdef __cplusplus
}

#ifdef __GNUC__
#define RANKSCOPE_UNINSTRUMENTED __attribute__((no_instrument_function))
#else
#define RANKSCOPE_UNINSTRUMENTED
#endif

namespace rankscope {

/* A region that lasts as long as this object. */
class scope {
 public:
  RANKSCOPE_UNINSTRUMENTED explicit scope(const char *name) : name_(rankscope_begin_named(name)) {}
  RANKSCOPE_UNINSTRUMENTED ~scope() {
    if (name_) rankscope_end(name_);
  }

 private:
  scope(const scope &);
  scope &operator=(const scope &);
  const char *name_;
};

} /* namespace rankscope */

#define RANKSCOPE_JOIN_(a, b) a##b
#define RANKSCOPE_JOIN(a, b) RANKSCOPE_JOIN_(a, b)

/* A region from here to the end of the block. */
#define RANKSCOPE_SCOPE(name) ::rankscope::scope RANKSCOPE_JOIN(rankscope_scope_, __LINE__)(name)

#endif
#endif
