// A torch::nn::Module of the user's as the base of a network: it takes the place of the hidden
// layers, and the GRU (if the config has one) and the output layer follow it.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include <ATen/core/Tensor.h>

#include "harl/models/network_kind.hpp"

namespace torch::nn {
class Module;
}  // namespace torch::nn

namespace harl {

/// One step of some environments, or unrelated steps, as rows.
struct NetworkInput {
  /// [rows, `InputSpec::width()`]
  at::Tensor values;
  /// One [rows, channels, height, width] for each image of the observation, from 0 to 1.
  std::vector<at::Tensor> images;
  /// [rows, state width], zero at the start of an episode. Undefined for a module without memory.
  at::Tensor state;
};

/// A module holder, such as torch::nn::Sequential, whose `forward` gives [rows, any width]
/// features. It has one of these forms:
///
///   Tensor forward(Tensor x)                   the values, or the image if that is all there is
///   Tensor forward(const NetworkInput& input)
///   std::tuple<Tensor, Tensor> forward(const NetworkInput& input)   features and the next state
///
/// The last needs a `state_width`. In eval mode a module must give the same result every time, and
/// threads call it at once.
class NetworkModule {
 public:
  using Output = std::tuple<at::Tensor, at::Tensor>;

  template <class Holder>
  NetworkModule(const Holder& holder, int state_width = 0)
      : module_(holder.ptr()), state_width_(state_width) {
    forward_ = [module = holder.ptr()](const NetworkInput& input) -> Output {
      using Module = decltype(module)::element_type;
      // Sequential's forward is a template that would accept any argument, and fail when run.
      if constexpr (requires { &Module::forward; } && requires { module->forward(input); }) {
        return with_state(module->forward(input));
      } else {
        return with_state(module->forward(only_tensor(input)));
      }
    };
  }

  torch::nn::Module& module() const { return *module_; }
  int state_width() const { return state_width_; }
  Output forward(const NetworkInput& input) const { return forward_(input); }

 private:
  static Output with_state(Output output) { return output; }
  static Output with_state(const at::Tensor& features) { return {features, {}}; }
  static at::Tensor only_tensor(const NetworkInput& input);

  std::shared_ptr<torch::nn::Module> module_;
  int state_width_;
  std::function<Output(const NetworkInput&)> forward_;
};

}  // namespace harl
