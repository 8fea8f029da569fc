#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harl/core/system/ranks.hpp"
#include "harl/core/util/archive.hpp"

namespace at {
class Tensor;
}  // namespace at

namespace harl {

struct Queue;

/// One named array in a flat buffer of parameters.
struct ParameterSlot {
  std::string name;
  std::vector<int64_t> shape;
  int64_t offset = 0;
  int64_t size = 0;
  /// Weights are drawn with this gain. Without one, every element starts at `initial_value`.
  std::optional<double> gain;
  double initial_value = 0;
};

/// Adds a slot after the last one, and returns it.
ParameterSlot& add_slot(std::vector<ParameterSlot>& slots, std::string name,
                        std::vector<int64_t> shape);
/// The same with how it starts. It returns the slot's index.
int add_slot(std::vector<ParameterSlot>& slots, std::string name, std::vector<int64_t> shape,
             std::optional<double> gain, double initial_value = 0);

/// What one optimiser trains: named parameters in one flat tensor, and their gradient in another.
class Parameters {
 public:
  /// They start at zero.
  Parameters(std::vector<ParameterSlot> slots, const std::string& device);
  virtual ~Parameters();
  Parameters(const Parameters&) = delete;
  Parameters& operator=(const Parameters&) = delete;

  const std::vector<ParameterSlot>& slots() const { return slots_; }

  /// After writing to them, call `weights_changed`.
  const at::Tensor& weights() const;
  const at::Tensor& gradient() const;
  virtual void weights_changed() {}
  /// Where kernels on them run.
  virtual Queue queue() const;

  /// A slot's part of `flat`, which is laid out as the weights are, in the slot's shape.
  static at::Tensor view(const at::Tensor& flat, const ParameterSlot& slot);

 private:
  struct Tensors;

  std::vector<ParameterSlot> slots_;
  std::unique_ptr<Tensors> tensors_;
};

/// Saves or restores a tensor on any device, under its own shape.
void serialize_tensor(const Archive& archive, std::string_view name, const at::Tensor& tensor);

/// Replaces a contiguous tensor of floats or doubles, on any device, by its sum over the ranks.
void sum_over_ranks(const at::Tensor& tensor, const Ranks& ranks);

}  // namespace harl
