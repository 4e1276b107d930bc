#include <rankscope.h>

int main(void) { return rankscope_begin("packaged_timer") || rankscope_end("packaged_timer"); }
