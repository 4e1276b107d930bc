#include "recorder.h"

// Unused and long: when the linker discards it, its addresses in DWARF cover the code that stays.
void discarded(void) { __asm__ volatile(".fill 16384, 1, 0"); }

OUTLINE void other_unit(void) {
  in_header(5);  // @other_unit
}
