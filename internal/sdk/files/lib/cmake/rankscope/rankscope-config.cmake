# Defines rankscope::rankscope for rankscope.h, and rankscope::gptl for GPTL's interface. Both serve C, C++ and Fortran.
get_filename_component(_rankscope_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

function(_rankscope_target name)
  if(NOT TARGET ${name})
    add_library(${name} INTERFACE IMPORTED)
    list(TRANSFORM ARGN PREPEND "${_rankscope_prefix}/lib/")
    set_target_properties(${name} PROPERTIES
      INTERFACE_INCLUDE_DIRECTORIES "${_rankscope_prefix}/include"
      INTERFACE_LINK_LIBRARIES "${ARGN}"
      # gfortran does not look for modules and include files where -isystem points.
      IMPORTED_NO_SYSTEM TRUE)
  endif()
endfunction()

_rankscope_target(rankscope::rankscope librankscope.so)
_rankscope_target(rankscope::gptl libgptlf.a libgptl.so)
