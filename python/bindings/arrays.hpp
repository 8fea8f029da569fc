#pragma once

#include <span>
#include <vector>

#include <pybind11/numpy.h>

namespace harl::bindings {

/// An argument. NumPy converts what is given to this type and to C's order.
template <class T>
using Array = pybind11::array_t<T, pybind11::array::c_style | pybind11::array::forcecast>;

template <class T>
std::vector<T> to_vector(const Array<T>& array) {
  return {array.data(), array.data() + array.size()};
}

/// A copy, with one axis.
template <class Values>
auto to_array(const Values& values) {
  return pybind11::array_t<std::ranges::range_value_t<Values>>(std::ssize(values), values.data());
}

}  // namespace harl::bindings
