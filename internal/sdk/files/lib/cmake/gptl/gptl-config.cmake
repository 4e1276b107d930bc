# For find_package(GPTL): defines GPTL::GPTL.
include("${CMAKE_CURRENT_LIST_DIR}/../rankscope/rankscope-config.cmake")
_rankscope_target(GPTL::GPTL libgptlf.a libgptl.so)
