/* Programs include it by both names. */
#include "../Mitos.h"
