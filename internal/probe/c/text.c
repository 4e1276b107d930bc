#include "text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

size_t read_file(const char *path, char *text, size_t size) {
  int fd = open(path, O_RDONLY | O_CLOEXEC);
  ssize_t length = fd < 0 ? 0 : read(fd, text, size - 1);
  if (fd >= 0) close(fd);
  if (length < 0) length = 0;
  text[length] = '\0';
  return length;
}

bool format(char *text, size_t size, const char *pattern, ...) {
  va_list values;
  va_start(values, pattern);
  size_t length = vsnprintf(text, size, pattern, values);
  va_end(values);
  if (length >= size) errno = ENAMETOOLONG;
  return length < size;
}

void add_field(struct fields *fields, const char *pattern, ...) {
  size_t room = sizeof fields->text - fields->length;
  va_list values;
  va_start(values, pattern);
  size_t length = vsnprintf(fields->text + fields->length, room, pattern, values);
  va_end(values);
  if (length < room) fields->length += length + 1;
}

struct printable printable(const char *text, size_t length) {
  struct printable result = {0};
  size_t kept = length < sizeof result.text ? length : sizeof result.text - sizeof "...";
  for (size_t i = 0; i < kept; i++) result.text[i] = printable_char(text[i]);
  if (kept < length) memcpy(result.text + kept, "...", sizeof "...");
  return result;
}

uint64_t mix_text(uint64_t sum, const char *text) {
  for (; *text; text++) sum = mix(sum, (unsigned char)*text);
  return sum;
}

long setting(const char *name) {
  const char *value = getenv(name);
  return value ? strtol(value, NULL, 10) : 0;
}
