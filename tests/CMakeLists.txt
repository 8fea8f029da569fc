find_package(doctest REQUIRED)

harl_layer(harl_test_support support)
target_link_libraries(harl_test_support PUBLIC doctest::doctest)
target_compile_definitions(harl_test_support PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
set_source_files_properties(support/files.cpp PROPERTIES
  COMPILE_DEFINITIONS "HARL_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"")

# The tests' own code is not what is timed, and compiles in half the time without optimisation.
function(harl_test name)
  harl_sources(sources ${ARGN})
  add_executable(${name} ${sources})
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE harl_test_support)
  add_test(NAME ${name} COMMAND ${name})
endfunction()

# These three need no LibTorch, which keeps them quick to build, also under sanitizers.
harl_test(core_tests core)
target_link_libraries(core_tests PRIVATE harl_core)
harl_test(env_tests envs)
target_link_libraries(env_tests PRIVATE harl_core harl_envs)
harl_test(storage_tests storage)
target_link_libraries(storage_tests PRIVATE harl_core harl_storage)

find_package(hwy REQUIRED)
harl_test(learning_tests harness models algorithms runners)
target_link_libraries(learning_tests PRIVATE harl torch hwy::hwy)

file(GLOB recordings CONFIGURE_DEPENDS data/updates/*.json)
add_test(NAME recorded_updates COMMAND check_update ${recordings})

include(gpu/gpu.cmake)

# It shows the tests in python_envs what reaches the rollout buffer.
add_executable(record_rollout python_envs/record_rollout.cpp)
target_link_libraries(record_rollout PRIVATE harl_core harl_envs)

add_subdirectory(plugins)

# The program as users run it. tools/test puts a Python with the test packages first on PATH.
# They are two tests, so that they can run side by side, and begin before the short ones.
add_test(NAME command_line COMMAND python -m pytest tests/cli
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
add_test(NAME python COMMAND python -m pytest --ignore tests/cli
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
set_tests_properties(command_line python PROPERTIES
  ENVIRONMENT "HARL_PROGRAM=$<TARGET_FILE:harl_cli>" COST 1000)

# Compiled here so that they cannot rot; tools/sanitize links them with libFuzzer.
harl_layer(harl_fuzzers fuzz)
