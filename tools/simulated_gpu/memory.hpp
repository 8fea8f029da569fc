#pragma once

#include <c10/core/Allocator.h>

#include "harl/core/util/function_ref.hpp"

namespace harl::simulation {

/// The simulated GPU's memory. It starts as NaNs, and the host crashes if it touches it.
c10::Allocator& device_allocator();
/// Where the simulation itself reads and writes an address of that memory.
void* back_door(const void* address);
/// Opens the memory for as long as a kernel runs.
void run_kernel(int64_t count, FunctionRef<void(int64_t)> kernel);

c10::Allocator& pinned_allocator();
bool is_pinned(const void* address);

}  // namespace harl::simulation
