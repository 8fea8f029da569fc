# What replaces or joins the pins of environment.yml where there is an NVIDIA driver. common.sh puts
# the processor's library in place of BLAS.
dependencies:
  - libtorch=2.10.0=cuda129_BLAS*
  - cuda-nvcc-impl=12.9.86
  - gxx=14.4.0 # The newest that this nvcc takes.
  # LibTorch's CMake package looks for these.
  - cuda-nvrtc-dev=12.9
  - cuda-nvtx-dev=12.9
  - libcublas-dev=12.9
