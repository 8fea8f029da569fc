#pragma once

/// Marks a function that CUDA kernels call as well as the CPU. Of the standard library it may use
/// <cmath>, and what is constexpr and allocates nothing, such as spans.
#ifdef __CUDACC__
#define HARL_PORTABLE __host__ __device__
#else
#define HARL_PORTABLE
#endif
