#include "python/bindings/tensors.hpp"

#include <torch/csrc/autograd/python_variable.h>

#include "harl/core/util/text.hpp"

namespace harl::bindings {

py::object wrap(const at::Tensor& tensor) {
  PyObject* wrapped = THPVariable_Wrap(tensor);
  if (wrapped == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(wrapped);
}

at::Tensor unwrap(const py::handle& object, std::string_view what) {
  if (!THPVariable_Check(object.ptr())) {
    throw py::type_error(text("{} must be a tensor, not {}", what, Py_TYPE(object.ptr())->tp_name));
  }
  const at::Tensor& tensor = THPVariable_Unpack(object.ptr());
  if (tensor.layout() != at::kStrided || tensor.is_nested() || tensor.is_meta() ||
      tensor.is_complex() || tensor.is_quantized()) {
    throw py::type_error(
        text("{} must be a dense tensor of real numbers, on a CPU or a GPU", what));
  }
  return tensor;
}

bool restore_error_of_autograd(std::exception& error) {
  auto* raised = dynamic_cast<python_error*>(&error);
  if (raised == nullptr || raised->type == nullptr) return false;
  raised->restore();
  return true;
}

}  // namespace harl::bindings
