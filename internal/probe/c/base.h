// What every part of the probe needs.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Every argument of an MPI function is an integer, a handle or a pointer, and travels in one register or
// stack slot. Passing them on as words serves all three binary interfaces with one compilation. Only the
// low half of an `int` or of an MPICH handle is defined.
typedef intptr_t word;

#define EXPORT __attribute__((visibility("default")))
#define INLINE static inline __attribute__((always_inline))
#define COLD __attribute__((cold, noinline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_ACQUIRE)
#define STORE(variable, value) __atomic_store_n(&(variable), (value), __ATOMIC_RELEASE)

// Nothing here is exported unless it says so, and saying that spares each use a trip through the GOT.
#pragma GCC visibility push(hidden)

// Spreads a key over 32 bits, of which any number of low ones make a good index.
INLINE uint32_t hash(uint64_t key) { return (uint32_t)((key * 0x9e3779b97f4a7c15U) >> 32); }

// Adds a value to a 64-bit hash.
INLINE uint64_t mix(uint64_t sum, uint64_t value) {
  sum = (sum ^ sum >> 32) * 0xd6e8feb86659fd93U + value + 1;
  sum = (sum ^ sum >> 32) * 0x9e3779b97f4a7c15U;
  return sum ^ sum >> 29;
}

#pragma GCC visibility pop
