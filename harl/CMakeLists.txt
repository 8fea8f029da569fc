# LibYAML installs no CMake package, and RapidJSON's differs from one release to the next.
find_path(HARL_YAML_INCLUDE_DIR yaml.h REQUIRED)
find_library(HARL_YAML_LIBRARY yaml REQUIRED)
find_path(HARL_RAPIDJSON_INCLUDE_DIR rapidjson/encodedstream.h REQUIRED)
harl_layer(harl_core core)
target_include_directories(harl_core SYSTEM PRIVATE
  "${HARL_YAML_INCLUDE_DIR}" "${HARL_RAPIDJSON_INCLUDE_DIR}")
target_link_libraries(harl_core PRIVATE "${HARL_YAML_LIBRARY}")

# Kernels are compiled for AVX-512, AVX2 and NEON, and for what every processor has; Highway picks
# one at run time. Its other targets would add build time and nothing else, except in
# kernels/bfloat16.cpp, which adds those that it needs.
find_package(hwy 1.2 REQUIRED)
harl_layer(harl_kernels kernels)
target_link_libraries(harl_kernels PRIVATE hwy::hwy)
target_compile_definitions(harl_kernels PRIVATE
  "HWY_DISABLED_TARGETS=~HARL_SIMD_TARGETS"
  "HARL_SIMD_TARGETS=(HWY_AVX3|HWY_AVX2|HWY_NEON|HWY_NEON_WITHOUT_AES|HWY_SSE2|HWY_EMU128|HWY_SCALAR)")

harl_layer(harl_learning agents algorithms buffers callbacks critics device losses models
  released)
target_link_libraries(harl_learning PRIVATE torch)

# Their loops over a row are meant to be vectorised, which -O2 does only for known lengths.
set_source_files_properties(models/fused/fused_linear.cpp PROPERTIES COMPILE_OPTIONS -O3)
set_source_files_properties(models/gradient_kernels.cpp PROPERTIES COMPILE_OPTIONS -O3)

include(device/cuda.cmake)
harl_kernel_sources(harl_learning critics/value_norm.cpp buffers/returns.cpp
  device/gpu/copy_kernels.cpp device/gpu/encoding_kernel.cpp device/gpu/sampling.cpp losses/ratio.cpp
  device/array_kernels.cpp models/gradient_kernels.cpp losses/loss_kernels.cpp
  models/fused_gpu/acting.cpp models/fused_gpu/readouts.cpp models/fused_gpu/shared_memory.cpp)
if(HARL_CUDA)
  set_source_files_properties(device/gpu/platform.cpp PROPERTIES COMPILE_DEFINITIONS HARL_CUDA)
endif()
