cmake_minimum_required(VERSION 3.25)
project(harl VERSION 0.1.0 LANGUAGES CXX)

option(HARL_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(HARL_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
set(HARL_PYTHON "" CACHE FILEPATH "The Python to build pyharl for, whose torch must be this LibTorch")

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  # A project that includes this one and names no build type still wants to train at full speed.
  string(APPEND CMAKE_CXX_FLAGS " ${CMAKE_CXX_FLAGS_RELEASE}")
endif()
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_LINK_DEPENDS_NO_SHARED ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")

find_package(Threads REQUIRED)
if(SKBUILD)
  include(cmake/wheel_settings.cmake)
else()
  # LibTorch's package warns if it finds no libkineto.a. That code is in LibTorch itself.
  set(kineto_LIBRARY torch)
  find_package(Torch REQUIRED)
  unset(kineto_LIBRARY)
endif()
find_package(nlohmann_json 3.11 REQUIRED)
find_package(Boost 1.74 REQUIRED CONFIG COMPONENTS program_options)

add_library(harl_settings INTERFACE)
target_include_directories(harl_settings INTERFACE "${PROJECT_SOURCE_DIR}")
# Designated initialisers leave fields at their defaults on purpose. Nothing reads errno after a
# mathematical function, and nothing replaces the library's functions at load time.
target_compile_options(harl_settings INTERFACE
  -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers -Wno-sign-compare
  -fno-math-errno -fno-semantic-interposition $<$<BOOL:${HARL_WARNINGS_AS_ERRORS}>:-Werror>)
target_link_libraries(harl_settings INTERFACE Threads::Threads nlohmann_json::nlohmann_json)

# Every source file below the folders. Files register what they add, so no list is kept by hand.
function(harl_sources variable)
  list(TRANSFORM ARGN APPEND "/*.cpp")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# Layers are object libraries: a static archive would drop the files that only register something.
function(harl_layer name)
  harl_sources(sources ${ARGN})
  add_library(${name} OBJECT ${sources})
  target_link_libraries(${name} PUBLIC harl_settings)
endfunction()

# harl_embed(SOURCE TABLE FOLDER PATTERN) lets SOURCE include TABLE, which has {"name", "text"}, for
# each such file below the folder. An installed program then needs no checkout.
function(harl_embed source table folder pattern)
  file(GLOB_RECURSE names CONFIGURE_DEPENDS RELATIVE "${folder}" "${folder}/${pattern}")
  set(entries "")
  foreach(name IN LISTS names)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${folder}/${name}")
    file(READ "${folder}/${name}" content)
    string(APPEND entries "{\"${name}\", R\"embedded(${content})embedded\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT "generated/${table}" CONTENT "@entries@" @ONLY)
  set_source_files_properties(${source} PROPERTIES
    INCLUDE_DIRECTORIES "${CMAKE_CURRENT_BINARY_DIR}/generated")
endfunction()

add_subdirectory(harl)
add_subdirectory(envs)
add_subdirectory(runners)

add_library(harl SHARED)
set(harl_layers harl_core harl_kernels harl_learning harl_envs harl_storage harl_runners)
target_link_libraries(harl PRIVATE ${harl_layers} ${CMAKE_DL_LIBS})
if(TARGET harl_mpi)
  add_dependencies(harl harl_mpi)
endif()
include(cmake/interface.cmake)

add_subdirectory(tools)
# It tells harl's own names and options from those of plugins, users' programs and tests.
foreach(target IN LISTS harl_layers ITEMS harl_commands harl_cli check_update)
  target_compile_definitions(${target} PRIVATE HARL_BUILT_IN)
endforeach()
if(HARL_PYTHON)
  add_subdirectory(python)
endif()
include(cmake/install.cmake)

if(HARL_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
