#pragma once

#include <cstdint>
#include <string>

namespace harl {

/// The instruction set that the kernels use on this machine, such as "AVX2".
std::string instruction_set();

/// Runs `rounds` rounds of independent multiply-adds on registers alone, which is the most that a
/// core can do, and returns the number of floating-point operations.
double run_multiply_adds(int64_t rounds);

}  // namespace harl
