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

# These two need no LibTorch, which keeps them quick to build, also under sanitizers.
harl_test(core_tests core)
target_link_libraries(core_tests PRIVATE harl_core)
harl_test(env_tests envs)
target_link_libraries(env_tests PRIVATE harl_core harl_envs)
