// Compiled as harl's own files are, it stands for a version that has added what the probe has.
#include "harl/algorithms/algorithm.hpp"

namespace harl {
namespace {

OptionGroup same_section("algo_args.probe", Applies::kToEveryTeam);
const Option<bool> kSamePath(same_section, "probe_depth", false, "Hidden by the probe's path.");

OptionGroup other_section("algo_args.train", Applies::kToTheRun);
const Option<bool> kSameName(other_section, "probe_depth", false, "Hidden by the probe's name.");

const Registration<Algorithm> registration({
    .name = "Probe",
    .help = "Hidden by the probe.",
    .actor = clipped_actor(),
    .order = UpdateOrder::kSequential,
});

}  // namespace
}  // namespace harl
