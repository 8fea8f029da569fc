# The compilers of cuda.yml alone: all that it takes to compile and link the CUDA kernels.
name: harl-nvcc
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cuda-nvcc-impl=12.9.86
  - gxx=14.4.0
