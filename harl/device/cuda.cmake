# Compiles the files that launch kernels with nvcc. They need no LibTorch, so this does not use
# CMake's CUDA language, whose flags LibTorch's package takes over.
if(TARGET torch_cuda)
  set(has_cuda ON)
else()
  set(has_cuda OFF)
endif()
option(HARL_CUDA "Compile the CUDA kernels; a GPU also needs a CUDA LibTorch" ${has_cuda})
set(HARL_CUDA_ARCHITECTURE all-major CACHE STRING "nvcc's -arch: all-major, native, sm_80...")
if(HARL_CUDA)
  find_package(CUDAToolkit 12 REQUIRED GLOBAL)
endif()

# harl_kernel_sources(LAYER FILE...): these of the layer's sources launch kernels.
function(harl_kernel_sources layer)
  if(NOT HARL_CUDA)
    return()
  endif()
  set(host "${CMAKE_CUDA_HOST_COMPILER}")
  if(NOT host)
    set(host "${CMAKE_CXX_COMPILER}")
  endif()
  # nvcc finds its headers from where it is called, and LibTorch's package names a link to it.
  file(REAL_PATH "${CUDAToolkit_NVCC_EXECUTABLE}" nvcc)
  # Without fused multiply-adds, a kernel rounds as the same code does on an x86 CPU.
  set(flags -ccbin "${host}" -std=c++20 -DNDEBUG -D_GLIBCXX_NO_ASSERTIONS -DHARL_BUILT_IN
    --fmad=false "-arch=${HARL_CUDA_ARCHITECTURE}" --expt-relaxed-constexpr -Wno-deprecated-gpu-targets
    -Werror=cross-execution-space-call -Xcompiler=-fPIC,-fno-math-errno,-fno-semantic-interposition
    "-I${PROJECT_SOURCE_DIR}")
  # nvcc hides what is in unnamed namespaces, and GCC would warn of every lambda that holds such a
  # thing. Warning 554 is of a conversion that a constraint has ruled out.
  list(APPEND flags -Xcompiler=-Wno-attributes -diag-suppress=554)
  if(HARL_WARNINGS_AS_ERRORS)
    list(APPEND flags -Werror=all-warnings -Xptxas=--warn-on-spills)
  endif()
  get_target_property(json_folders nlohmann_json::nlohmann_json INTERFACE_INCLUDE_DIRECTORIES)
  list(REMOVE_DUPLICATES json_folders)
  list(TRANSFORM json_folders PREPEND "-Xcompiler=-idirafter,")

  get_target_property(others ${layer} SOURCES)
  set(objects)
  foreach(source IN LISTS ARGN)
    get_filename_component(source "${source}" ABSOLUTE)
    file(RELATIVE_PATH name "${PROJECT_SOURCE_DIR}" "${source}")
    string(MAKE_C_IDENTIFIER "${name}" stem)
    set(object "${CMAKE_CURRENT_BINARY_DIR}/${stem}.o")
    get_source_file_property(optimization "${source}" COMPILE_OPTIONS)
    if(NOT optimization)
      set(optimization -O2)
    endif()
    add_custom_command(OUTPUT "${object}" DEPENDS "${source}" DEPFILE "${object}.d"
      COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} "${nvcc}" ${flags} ${optimization}
        ${json_folders} -MD -MT "${object}" -MF "${object}.d" -x cu -c "${source}" -o "${object}"
      COMMENT "Building CUDA object ${name}" VERBATIM)
    list(APPEND objects "${object}")
    foreach(other IN LISTS others)
      get_filename_component(path "${other}" ABSOLUTE)
      if(path STREQUAL source)
        list(REMOVE_ITEM others "${other}")
      endif()
    endforeach()
  endforeach()
  set_target_properties(${layer} PROPERTIES SOURCES "${others}")
  add_custom_target(${layer}_cuda DEPENDS ${objects})
  add_dependencies(${layer} ${layer}_cuda)
  target_link_libraries(${layer} INTERFACE ${objects} CUDA::cudart_static)
endfunction()
