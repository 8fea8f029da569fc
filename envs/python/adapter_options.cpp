#include "envs/python/adapter_options.hpp"

#include <nlohmann/json.hpp>

#include "harl/core/config/versions.hpp"

namespace harl::python {

OptionGroup adapter_options("env_args");

namespace {

const Option<int> kAdapterVersion(
    adapter_options, "adapter_version", 2,
    "The rules by which the environment is read. Version 1 reshapes and casts data that does not "
    "fit, finds fewer masks and images, and lets no agent respawn.",
    between(1, 2));
const Version1Default kEarlierAdapters(kAdapterVersion, {"1"});
const Option<bool> kRemakeEachEpisode(
    adapter_options, "remake_each_episode", false,
    "Make the environment anew for each episode. One whose reset leaves something behind then "
    "resumes exactly.");
const Option<std::string> kRespawns(
    adapter_options, "respawns", "auto",
    "Whether a PettingZoo agent that is terminated, and stays in `agents`, plays on. With auto, a "
    "trial episode decides.",
    one_of({"auto", "always", "never"}));

}  // namespace

Json adapter_orders(const Config& config) {
  return {{"adapter_version", config[kAdapterVersion]},
          {"respawns", config[kRespawns]},
          {"remake_each_episode", config[kRemakeEachEpisode]}};
}

}  // namespace harl::python
