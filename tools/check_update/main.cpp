// check_update [--cuda] FILE...: replays recordings of HARL's update on both paths of the CPU, or
// of the GPU. It exits with 1 if an error is over its tolerance, and with 2 if a file cannot be
// replayed.
#include <algorithm>
#include <iostream>

#include <nlohmann/json.hpp>

#include "harl/core/system/files.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"
#include "tools/check_update/recorded_update.hpp"

namespace harl {
namespace {

bool passes(const std::string& file, const Json& recording, const std::string& path) {
  const std::vector<Discrepancy> found = replay_recorded_update(recording, path);
  const auto within = [](const Discrepancy& one) { return one.error <= one.tolerance; };
  const bool passed = std::ranges::all_of(found, within);
  std::cout << text("{}  {}, {} path\n", passed ? "ok" : "FAILED", file, path);
  for (const Discrepancy& one : found) {
    std::cout << text("    {:<18} largest error {:.1e}, tolerance {:.0e}{}\n", one.kind, one.error,
                      one.tolerance, within(one) ? "" : "  OVER at " + one.place);
  }
  return passed;
}

int check(const std::string& file, bool on_gpu) {
  try {
    const Json recording = parse_json(read_file(file), in_quotes(file));
    const std::string device = on_gpu ? "cuda " : "";
    const bool fused = passes(file, recording, device + "fused");
    return passes(file, recording, device + "torch") && fused ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << text("error: {}: {}\n", file, split(error.what(), '\n')[0]);
    return dynamic_cast<const ConfigError*>(&error) ? 2 : 1;
  }
}

}  // namespace
}  // namespace harl

int main(int argc, char** argv) {
  const std::string_view flag = argc > 1 ? argv[1] : "";
  const bool on_gpu = flag == "--cuda";
  const int first = on_gpu ? 2 : 1;
  if (argc <= first || flag == "--help") {
    std::cerr << "usage: check_update [--cuda] FILE...\n";
    return argc <= first ? 2 : 0;
  }
  int status = 0;
  for (int index = first; index < argc; ++index) {
    status = std::max(status, harl::check(argv[index], on_gpu));
  }
  return status;
}
