// All that needs torch's Python headers, which take long to compile.
#pragma once

#include <exception>
#include <string_view>

#include <pybind11/pybind11.h>

namespace at {
class Tensor;
}  // namespace at

namespace harl::bindings {

/// None for an undefined one.
pybind11::object wrap(const at::Tensor& tensor);
/// Anything but a dense tensor is a TypeError that begins with `what`.
at::Tensor unwrap(const pybind11::handle& object, std::string_view what);

/// Sets Python's error, and returns true, if this is one that Python raised in a backward pass.
bool restore_error_of_autograd(std::exception& error);

}  // namespace harl::bindings
