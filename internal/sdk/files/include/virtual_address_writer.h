/* Mitos has this call in a header of its own. */
#ifndef RANKSCOPE_VIRTUAL_ADDRESS_WRITER_H
#define RANKSCOPE_VIRTUAL_ADDRESS_WRITER_H

#include "Mitos.h"

/* Writes the address at which the program is loaded into a file. rankscope itself has no need of that. */
inline void Mitos_save_virtual_address_offset(const std::string &file, bool verbose = false) {
  if (rankscope_mitos_save_offset(file.c_str()) && verbose) std::cout << "The load offset is in " << file << std::endl;
}

#endif
