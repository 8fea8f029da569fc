#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

namespace at {
class Tensor;
}  // namespace at

namespace harl {

/// The elements of a tensor on any device. It waits for them.
std::vector<double> read_numbers(const at::Tensor& tensor);

/// Numbers that are wanted on the host, but not at once, such as metrics. A device that would have
/// to wait for them hands them all over together; the CPU does so as they are asked for.
class Readings {
 public:
  using Use = std::function<void(std::span<const double>)>;

  /// `use` gets the elements that the tensor has now, at the latest in `finish`.
  void ask(const at::Tensor& tensor, Use use);
  /// The same without a copy, for a contiguous tensor that nothing will write to again.
  void ask_for_final(const at::Tensor& tensor, Use use);
  /// Calls the uses that are left, in the order of asking.
  void finish();

 private:
  struct Reading {
    std::shared_ptr<at::Tensor> numbers;
    Use use;
  };

  std::vector<Reading> pending_;
};

}  // namespace harl
