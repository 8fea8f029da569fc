function(harl_program target name)
  add_executable(${target} ${ARGN})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(${target} PRIVATE harl harl_settings)
endfunction()

# The Python package has the commands too.
harl_sources(sources cli)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(harl_commands OBJECT ${sources})
target_link_libraries(harl_commands PUBLIC harl_settings Boost::program_options ${CMAKE_DL_LIBS})
harl_embed(cli/new_command.cpp templates.inc "${CMAKE_CURRENT_SOURCE_DIR}/templates" "*.in")

harl_program(harl_cli harl cli/main.cpp)
target_link_libraries(harl_cli PRIVATE harl_commands)
harl_sources(sources check_update)
harl_program(check_update check_update ${sources})

# A GPU for machines without one. `harl gpu-check --simulated` loads it, and tests preload it.
harl_sources(sources simulated_gpu)
add_library(simulated_gpu MODULE ${sources})
target_compile_options(simulated_gpu PRIVATE -O1)
target_link_libraries(simulated_gpu PRIVATE harl_settings harl torch)

add_custom_target(harl_programs DEPENDS harl_cli check_update simulated_gpu)

# They are a project of their own, and are built here so that the tests and linters see them.
if(HARL_BUILD_TESTS)
  link_libraries(harl_settings)
  add_subdirectory(examples "${PROJECT_BINARY_DIR}/examples")
endif()
