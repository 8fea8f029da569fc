# A project of its own: copy this folder anywhere, and run `harl build` on it.
cmake_minimum_required(VERSION 3.25)
project(harl_examples LANGUAGES CXX)

if(NOT TARGET harl::harl)
  find_package(harl 0.1 REQUIRED)
endif()

add_executable(train_program program/main.cpp)
target_link_libraries(train_program PRIVATE harl::harl)
set_target_properties(train_program PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
add_custom_target(harl_examples DEPENDS train_program)

# Each file here is one plugin: grid.cpp becomes grid.so.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  harl_add_plugin(${name} "${source}")
  add_dependencies(harl_examples ${name})
endforeach()
