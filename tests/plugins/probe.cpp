// It leaves the file `probe-ran` in the current folder as soon as it is loaded, and adds an
// algorithm with an option in a section of its own.
#include <fstream>

#include "harl/algorithms/algorithm.hpp"

namespace harl {
namespace {

const std::ofstream kTrace("probe-ran");

OptionGroup options("algo_args.probe", Applies::kToEveryTeam);
const Option<int> kDepth(options, "probe_depth", 1, "How deep the probe goes.", between(1, 9));

const Registration<Algorithm> registration({
    .name = "probe",
    .help = "HAPPO under another name.",
    .actor = clipped_actor(),
    .order = UpdateOrder::kSequential,
});

}  // namespace
}  // namespace harl
