# For find_package(Mitos): defines the targets mitos and mitoshooks, which is empty, and Mitos_INCLUDE_DIRS.
include("${CMAKE_CURRENT_LIST_DIR}/../rankscope/rankscope-config.cmake")
_rankscope_target(mitos libmitos.so)
_rankscope_target(mitoshooks)
# The second serves programs that include "../src/Mitos.h".
set(Mitos_INCLUDE_DIRS "${_rankscope_prefix}/include" "${_rankscope_prefix}/include/src")
set_target_properties(mitos PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${Mitos_INCLUDE_DIRS}")
