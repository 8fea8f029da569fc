# What differs in the build of a wheel; see python/packaging/backend.py.

# The CMake package of pip's torch asks for the CUDA toolkit that torch was built with. harl calls
# none of torch's CUDA library, so these two serve every variant of one version.
set(TORCH_INCLUDE_DIRS "${HARL_TORCH}/include" "${HARL_TORCH}/include/torch/csrc/api/include")
add_library(torch INTERFACE IMPORTED GLOBAL)
target_include_directories(torch INTERFACE ${TORCH_INCLUDE_DIRS})
target_link_libraries(torch INTERFACE "${HARL_TORCH}/lib/libtorch_cpu.so" "${HARL_TORCH}/lib/libc10.so")
target_link_options(torch INTERFACE LINKER:--allow-shlib-undefined)

set(HARL_INSTALL OFF CACHE BOOL "")
# The files that harl reads are in the package, and are looked for from there.
set(harl_shared_files share/harl)
