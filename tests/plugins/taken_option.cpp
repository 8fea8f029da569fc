#include "envs/environment.hpp"

namespace harl {
namespace {

OptionGroup options("env_args");
const Option<bool> kPadding(options, "pad_agents", false, "Every environment has this already.");

const Registration<EnvironmentFamily> registration({.name = "padded", .options = {&options}});

}  // namespace
}  // namespace harl
