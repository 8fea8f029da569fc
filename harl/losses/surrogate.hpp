#pragma once

#include <optional>
#include <type_traits>
#include <typeinfo>

#include <ATen/TensorOperators.h>
#include <ATen/ops/clamp.h>
#include <ATen/ops/maximum.h>
#include <ATen/ops/minimum.h>

#include "harl/losses/dual.hpp"
#include "harl/losses/surrogate_loss.hpp"

namespace harl {

/// A Surrogate from one generic lambda of (ratio, advantage), which may use + - *, `minimum`,
/// `maximum` and `clamp`. It is compiled for Dual numbers and for tensors.
template <class Formula>
class SurrogateFormula : public Surrogate {
 public:
  explicit SurrogateFormula(Formula formula, std::optional<double> clip = std::nullopt)
      : formula_(std::move(formula)), clip_(clip) {}

  Dual gain(Dual ratio, Dual advantage) const override { return formula_(ratio, advantage); }
  at::Tensor gain(const at::Tensor& ratio, const at::Tensor& advantage) const override {
    return formula_(ratio, advantage);
  }
  std::optional<double> clip() const override { return clip_; }
  std::optional<StandardGain> standard() const override {
    if constexpr (std::is_same_v<Formula, StandardGain>) {
      if (typeid(*this) == typeid(SurrogateFormula)) return formula_;
    }
    return std::nullopt;
  }

 private:
  Formula formula_;
  std::optional<double> clip_;
};

/// The plain policy-gradient objective.
inline auto unclipped_surrogate() { return SurrogateFormula(StandardGain{}); }

}  // namespace harl
