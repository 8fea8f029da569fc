# harl_add_plugin(NAME SOURCE...) makes the target NAME, which builds NAME.so in the current build
# folder, for `harl --plugin`.
function(harl_add_plugin name)
  get_property(stamp GLOBAL PROPERTY HARL_STAMP_SOURCE)
  add_library(${name} MODULE ${ARGN} "${stamp}")
  # Only where harl is part of this build; cleaning would otherwise delete an installed file.
  if(TARGET harl_interface)
    set_source_files_properties("${stamp}" PROPERTIES GENERATED ON)
  endif()
  # A new stamp must not vouch for old objects.
  set_property(SOURCE ${ARGN} APPEND PROPERTY OBJECT_DEPENDS "${stamp}")
  set_target_properties(${name} PROPERTIES
    PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" CXX_SCAN_FOR_MODULES OFF)
  target_link_libraries(${name} PRIVATE harl::harl)
  target_link_options(${name} PRIVATE LINKER:--no-undefined)
  # Without a build type, CMake would not optimise at all.
  target_compile_options(${name} PRIVATE $<$<CONFIG:>:-O2>)
endfunction()
