# Links harl_envs to MuJoCo and defines HARL_HAS_MUJOCO, or else leaves this folder out of it.
# MuJoCo's own CMake package is not used, because it requires OpenGL for the sake of its viewer.
include(CheckCXXSymbolExists)
include(CMakePushCheckState)

option(HARL_WITH_MUJOCO "Build the MuJoCo tasks if MuJoCo is found" ON)
if(HARL_WITH_MUJOCO)
  find_path(MUJOCO_INCLUDE_DIR mujoco/mujoco.h)
  find_library(MUJOCO_LIBRARY mujoco)
endif()

set(mujoco_usable FALSE)
if(HARL_WITH_MUJOCO AND MUJOCO_INCLUDE_DIR AND MUJOCO_LIBRARY)
  add_library(harl_mujoco UNKNOWN IMPORTED GLOBAL)
  set_target_properties(harl_mujoco PROPERTIES
    IMPORTED_LOCATION "${MUJOCO_LIBRARY}" INTERFACE_INCLUDE_DIRECTORIES "${MUJOCO_INCLUDE_DIR}")
  cmake_push_check_state(RESET)
  set(CMAKE_REQUIRED_LIBRARIES harl_mujoco)
  check_cxx_symbol_exists(mju_setLogHandler mujoco/mujoco.h MUJOCO_HAS_LOG_HANDLER)
  cmake_pop_check_state()
  set(mujoco_usable "${MUJOCO_HAS_LOG_HANDLER}")
endif()

if(NOT mujoco_usable)
  message(STATUS "Building without the MuJoCo tasks, which need a MuJoCo as recent as 3.12")
  harl_sources(mujoco_sources mujoco)
  set_source_files_properties(${mujoco_sources} PROPERTIES HEADER_FILE_ONLY ON)
  return()
endif()

# Gymnasium is looked for beside MuJoCo, in the other prefixes, and in the Python on the path.
cmake_path(GET MUJOCO_INCLUDE_DIR PARENT_PATH mujoco_prefix)
set(package_folders "")
foreach(prefix IN LISTS mujoco_prefix CMAKE_PREFIX_PATH)
  file(GLOB found "${prefix}/lib/python3*/site-packages")
  list(APPEND package_folders ${found})
endforeach()
execute_process(COMMAND python3 -c "import sys; print(*filter(None, sys.path), sep=';', end='')"
  OUTPUT_VARIABLE found ERROR_QUIET)
find_path(HARL_MUJOCO_MODELS walker2d_v5.xml
  PATHS ${package_folders} ${found} PATH_SUFFIXES gymnasium/envs/mujoco/assets NO_DEFAULT_PATH
  DOC "The folder of Gymnasium's MuJoCo model files")

set(models_folder "")
if(harl_shared_files)
  set(models_folder "${harl_shared_files}/mujoco")
elseif(HARL_MUJOCO_MODELS)
  file(REAL_PATH "${HARL_MUJOCO_MODELS}" models_folder)
else()
  message(STATUS "Gymnasium was not found: MuJoCo tasks will need HARL_MUJOCO_MODELS to be set")
endif()
set_source_files_properties(mujoco/model.cpp PROPERTIES
  COMPILE_DEFINITIONS "HARL_MUJOCO_MODELS=\"${models_folder}\"")
target_link_libraries(harl_envs PUBLIC harl_mujoco)
target_compile_definitions(harl_envs PUBLIC HARL_HAS_MUJOCO)
