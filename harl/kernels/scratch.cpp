#include "harl/kernels/scratch.hpp"

#include <algorithm>

namespace harl {

Scratch::Stack& Scratch::thread_stack() {
  thread_local Stack stack;
  return stack;
}

Scratch::~Scratch() { stack_.in_use = first_; }

void* Scratch::take(size_t bytes) {
  if (stack_.in_use == stack_.buffers.size()) stack_.buffers.emplace_back();
  auto& buffer = stack_.buffers[stack_.in_use++];
  if (buffer.size() < bytes) buffer.assign(bytes, std::byte{});
  return buffer.data();
}

Matrix Scratch::zeros(int rows, int cols) {
  const Matrix result = matrix(rows, cols);
  std::fill_n(result.data, rows * result.stride, 0.0F);
  return result;
}

}  // namespace harl
