#include "checksum.h"

#include <pthread.h>
#include <string.h>

static uint32_t table[256];

static void fill_table(void) {
  for (uint32_t byte = 0; byte < LENGTH(table); byte++) {
    uint32_t crc = byte;
    for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (0x82f63b78 & -(crc & 1));
    table[byte] = crc;
  }
}

#if defined(__x86_64__)
__attribute__((target("sse4.2"))) static uint32_t by_words(uint64_t crc, const unsigned char *data, size_t words) {
  for (size_t i = 0; i < words; i++) {
    uint64_t value = 0;
    memcpy(&value, data + i * sizeof value, sizeof value);
    crc = __builtin_ia32_crc32di(crc, value);
  }
  return crc;
}
#endif

uint32_t checksum(uint32_t crc, const void *data, size_t length) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, fill_table);
  const unsigned char *bytes = data;
  size_t done = 0;
  crc = ~crc;
#if defined(__x86_64__)
  if (__builtin_cpu_supports("sse4.2")) {
    crc = by_words(crc, bytes, length / 8);
    done = length / 8 * 8;
  }
#endif
  for (; done < length; done++) crc = crc >> 8 ^ table[(crc ^ bytes[done]) & 0xff];
  return ~crc;
}
