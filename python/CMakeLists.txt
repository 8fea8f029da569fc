# The package pyharl. In a checkout it is put together in build/python, from links to its sources.
set(Python_EXECUTABLE "${HARL_PYTHON}")
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
if(NOT HARL_TORCH)
  set(HARL_TORCH "${Python_SITEARCH}/torch")
endif()

# LibTorch has no stable binary interface, so the package imports only beside this minor version.
file(READ "${HARL_TORCH}/version.py" source)
string(REGEX MATCH "__version__ = '([0-9]+\\.[0-9]+)" _ "${source}")
set(package "${CMAKE_CURRENT_BINARY_DIR}/pyharl")
file(CONFIGURE OUTPUT "${package}/torch_version.txt" CONTENT "${CMAKE_MATCH_1}\n")

# Both this library and pybind11 are torch's own: in its folder if pip has installed it, and in the
# environment's if conda has.
cmake_path(GET Python_INCLUDE_DIRS PARENT_PATH python_headers)
find_library(torch_python torch_python PATHS "${HARL_TORCH}/lib" "${python_headers}/../lib"
  NO_DEFAULT_PATH NO_CACHE REQUIRED)

harl_sources(sources bindings)
Python_add_library(pyharl_core MODULE WITH_SOABI ${sources})
set_target_properties(pyharl_core PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY "${package}")
target_link_libraries(pyharl_core PRIVATE harl harl_commands torch "${torch_python}")
target_compile_definitions(pyharl_core PRIVATE HARL_BUILT_IN)
# Symbols stay visible, since the registries are shared with the library, while pybind11 hides its
# own, of which GCC would warn. The bindings do no arithmetic, and compile faster for being small.
target_compile_options(pyharl_core PRIVATE "-idirafter${python_headers}" -Wno-attributes -O1)
add_custom_target(pyharl DEPENDS pyharl_core simulated_gpu)

file(GLOB files CONFIGURE_DEPENDS pyharl/*.py pyharl/*.pyi pyharl/py.typed)
if(NOT SKBUILD)
  foreach(file IN LISTS files ITEMS "${CMAKE_CURRENT_SOURCE_DIR}/pyharl/_hosting")
    cmake_path(GET file FILENAME name)
    file(CREATE_LINK "${file}" "${package}/${name}" SYMBOLIC)
  endforeach()
  file(MAKE_DIRECTORY "${package}/share")
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}" "${package}/share/harl" SYMBOLIC)
  return()
endif()

install(FILES ${files} "${package}/torch_version.txt" DESTINATION pyharl)
install(DIRECTORY ../envs/python/ DESTINATION pyharl/_hosting
  FILES_MATCHING PATTERN "*.py" PATTERN __pycache__ EXCLUDE)
install(TARGETS pyharl_core DESTINATION pyharl)
install(TARGETS harl simulated_gpu DESTINATION pyharl/lib)
if(TARGET harl_mpi)
  install(TARGETS harl_mpi DESTINATION pyharl/lib)
endif()
install(DIRECTORY ../configs ../policies examples DESTINATION "pyharl/${harl_shared_files}"
  PATTERN __pycache__ EXCLUDE)
file(REAL_PATH "${HARL_MUJOCO_MODELS}" models)
install(DIRECTORY "${models}/" DESTINATION "pyharl/${harl_shared_files}/mujoco"
  FILES_MATCHING PATTERN "*.xml" PATTERN __pycache__ EXCLUDE)
