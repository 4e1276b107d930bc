// Small helpers for text and files.
#pragma once

#include "base.h"

#pragma GCC visibility push(hidden)

// Reads the start of a file and ends it with a NUL. Returns its length, which is 0 on any failure.
size_t read_file(const char *path, char *text, size_t size);

// Like snprintf; false, with errno set, if the result does not fit.
__attribute__((format(printf, 3, 4))) bool format(char *text, size_t size, const char *pattern, ...);

// The start of a program's text, fit for a line of output.
struct printable {
  char text[80];
};

struct printable printable(const char *text, size_t length);

INLINE char printable_char(char c) { return (char)((unsigned char)c < ' ' || c == 0x7f ? '?' : c); }

// Adds a text to a hash.
uint64_t mix_text(uint64_t sum, const char *text);

// The number in a variable of the environment, or 0.
long setting(const char *name);

// The payload of a block that describes something: "key=value" strings, each ended by a NUL.
struct fields {
  size_t length;
  char text[8192];
};

// Adds a field, unless there is no room for it.
__attribute__((format(printf, 2, 3))) void add_field(struct fields *fields, const char *pattern, ...);

#pragma GCC visibility pop
