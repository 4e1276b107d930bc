/* Programs include it by both names. */
#include "../virtual_address_writer.h"
