# They need a GPU, real or simulated. The harness is that of learning_tests.
harl_sources(harness harness)
file(GLOB sources CONFIGURE_DEPENDS "${CMAKE_CURRENT_LIST_DIR}/*.cpp")
add_executable(gpu_tests ${sources} ${harness})
target_compile_options(gpu_tests PRIVATE -O0)
target_link_libraries(gpu_tests PRIVATE harl_test_support harl torch)

add_executable(gpu_sharing_tests gpu/sharing_test.cpp)
target_compile_options(gpu_sharing_tests PRIVATE -O0)
target_link_libraries(gpu_sharing_tests PRIVATE harl_test_support harl)

add_test(NAME simulated_gpu_sharing COMMAND gpu_sharing_tests)
add_test(NAME simulated_gpu_tests COMMAND gpu_tests)
add_test(NAME simulated_gpu_updates COMMAND check_update --cuda ${recordings})
add_test(NAME simulated_gpu_updates_forwards COMMAND check_update --cuda ${recordings})
# The test of a module's memory needs a fused LSTM cell, which the CPU cannot lend the simulation.
add_test(NAME simulated_gpu_networks
  COMMAND learning_tests --source-file=*custom_network_test* --test-case-exclude=*memory*)
set_tests_properties(simulated_gpu_tests simulated_gpu_updates simulated_gpu_updates_forwards
  simulated_gpu_sharing simulated_gpu_networks PROPERTIES
  ENVIRONMENT "LD_PRELOAD=libsimulated_gpu.so;LD_LIBRARY_PATH=$<TARGET_FILE_DIR:simulated_gpu>")
set_property(TEST simulated_gpu_updates_forwards APPEND PROPERTY
  ENVIRONMENT HARL_SIMULATED_GPU=forwards)
