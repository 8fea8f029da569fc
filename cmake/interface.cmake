# What another project sees, whether it finds this one or includes it: the target harl::harl and the
# function harl_add_plugin.

file(GLOB_RECURSE harl_headers CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}"
  harl/*.hpp envs/*.hpp runners/*.hpp)

# Programs still include moved headers by their released paths. harl's own files cannot.
set(harl_forwarding "${PROJECT_BINARY_DIR}/include")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS cmake/moved_headers.txt)
file(STRINGS cmake/moved_headers.txt moves REGEX "^[^#]")
foreach(move IN LISTS moves)
  string(REPLACE " " ";" successors "${move}")
  list(POP_FRONT successors released)
  list(TRANSFORM successors REPLACE ".+" "#include \"\\0\"\n")
  list(JOIN successors "" includes)
  file(CONFIGURE OUTPUT "${harl_forwarding}/${released}" CONTENT "#pragma once\n@includes@" @ONLY)
endforeach()

# The library and every plugin compile this one file, each with its own flags.
set(harl_stamp "${PROJECT_BINARY_DIR}/lib/cmake/harl/stamp.cpp")
add_custom_command(OUTPUT "${harl_stamp}"
  COMMAND "${CMAKE_COMMAND}" "-Dversion=${PROJECT_VERSION}" "-Dheaders=${harl_headers}"
    "-Doutput=${harl_stamp}" -P cmake/write_stamp.cmake
  DEPENDS ${harl_headers} cmake/write_stamp.cmake cmake/stamp.cpp.in
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}" COMMENT "Hashing the headers" VERBATIM)
target_sources(harl PRIVATE "${harl_stamp}")
target_compile_definitions(harl PRIVATE HARL_STAMP_OF_LIBRARY)
target_include_directories(harl SYSTEM PRIVATE ${TORCH_INCLUDE_DIRS})

# Apart from `harl`, so that the project's own files get LibTorch only where they need it, and other
# projects none of its warning flags.
add_library(harl_interface INTERFACE)
add_library(harl::harl ALIAS harl_interface)
set_target_properties(harl_interface PROPERTIES EXPORT_NAME harl)
set_target_properties(harl PROPERTIES EXPORT_NAME library)
target_link_libraries(harl_interface INTERFACE
  harl torch nlohmann_json::nlohmann_json Threads::Threads)
target_include_directories(harl_interface INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>" "$<BUILD_INTERFACE:${harl_forwarding}>"
  "$<INSTALL_INTERFACE:include/harl>")
target_compile_features(harl_interface INTERFACE cxx_std_20)
# Headers define the registries and some options, which hidden symbols would make private copies of.
target_compile_options(harl_interface INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:-fvisibility=default>")

set_property(GLOBAL PROPERTY HARL_STAMP_SOURCE "${harl_stamp}")
include(cmake/harl_add_plugin.cmake)
