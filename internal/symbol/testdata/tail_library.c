#include "recorder.h"

void namesake(int id) { MPI_Barrier(id); }
