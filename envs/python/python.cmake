# Embeds the worker's Python files in harl_envs, so that an installed program needs no checkout.
file(GLOB python_files CONFIGURE_DEPENDS "${CMAKE_CURRENT_LIST_DIR}/*.py")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${python_files})
set(python_entries "")
foreach(path IN LISTS python_files)
  cmake_path(GET path STEM module)
  file(READ "${path}" source)
  string(APPEND python_entries "{\"${module}\", R\"python(${source})python\"},\n")
endforeach()
file(CONFIGURE OUTPUT generated/python_sources.inc CONTENT "@python_entries@" @ONLY)
set_source_files_properties(python/worker_process.cpp PROPERTIES
  INCLUDE_DIRECTORIES "${CMAKE_CURRENT_BINARY_DIR}/generated")
