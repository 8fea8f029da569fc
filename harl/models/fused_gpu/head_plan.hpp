// An action head and an actor's arrays, as a GPU's kernels see them.
#pragma once

#include <variant>

#include "harl/core/spaces/step_view.hpp"
#include "harl/core/system/kernel.hpp"
#include "harl/models/heads/distributions.hpp"

namespace harl {

class ActionHead;
struct ActorBuffer;

struct ActorViews {
  /// On the arrays' device, and in the host's memory.
  static ActorViews of(const ActorBuffer& agent);
  static ActorViews on_host(ActorBuffer& agent);

  StepView<uint8_t> available;
  StepView<float> actions;
  StepView<float> log_probs;
  StepView<float> active;
  StepView<float> advantages;
  StepView<float> factor;
  StepView<float> previous_actions;
  StepView<float> outputs;
};

/// `Distributions` whose lists travel with a launch.
struct HeadPlan {
  enum class Kind { kCategoricals, kNormals, kCoins };

  static HeadPlan of(const ActionHead& head, Attachments& attachments);

  /// Writes the distribution of some outputs, and calls `visit` with the head's row form.
  template <class Visit>
  HARL_PORTABLE void distribute(const Block& block, const float* outputs, const uint8_t* available,
                                float* distribution, const Visit& visit) const {
    const auto with = [&](const auto& rows) {
      rows.distribute(outputs, available, distribution);
      visit(rows);
    };
    if (kind == Kind::kCategoricals) return with(Categoricals{block[parts], size});
    if (kind == Kind::kNormals) return with(Normals{size, x_coef, y_coef, block[scales]});
    with(Coins{size});
  }

  Kind kind;
  int distribution_width;
  /// The choices of all the parts, the dimensions or the coins.
  int size;
  Attached<Range> parts{};
  double x_coef = 0;
  double y_coef = 0;
  Attached<ActionScale> scales{};
};

}  // namespace harl
