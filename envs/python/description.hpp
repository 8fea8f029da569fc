#pragma once

#include <cstddef>
#include <vector>

#include "harl/core/config/json.hpp"
#include "harl/core/spaces/task_spec.hpp"

namespace harl::python {

/// The spec of what `describe` in survey.py has found.
TaskSpec read_spec(const Json& description);

/// How an episode stands after a step.
enum class Ending : unsigned char { kNone, kTerminated, kTruncated };

/// Where each array lies in an environment's slot of shared memory. Workers are told it as JSON.
struct SlotLayout {
  struct Region {
    size_t offset = 0;
    size_t count = 0;
  };
  struct View {
    Region values;
    Region pixels;
  };

  explicit SlotLayout(const TaskSpec& spec);
  Json to_json() const;

  /// Floats: all agents' actions, joined. They come first, and the worker writes all that follows.
  Region actions;
  /// Doubles.
  Region statistics;
  /// Floats, one for each agent.
  Region rewards;
  /// Bytes: for each agent whether it acts in the next step, and one `Ending`.
  Region present;
  Region ending;
  std::vector<View> observations;
  std::vector<View> states;
  std::vector<Region> masks;
  size_t size = 0;
};

}  // namespace harl::python
