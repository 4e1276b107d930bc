#include "walk.h"

static char library_table[WALKED_BYTES];

void walk_in_library(void) { walk(library_table); }
