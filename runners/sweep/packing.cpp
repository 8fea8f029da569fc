#include "runners/sweep/packing.hpp"

#include <nlohmann/json.hpp>

#include "envs/environment.hpp"

namespace harl::sweep {
namespace {

void blank_real_numbers(Json& value) {
  if (value.is_number_float()) value = 0.0;
  if (!value.is_structured()) return;
  for (Json& part : value) blank_real_numbers(part);
}

/// Python's environments would start one after another, and batched ones cannot share a process.
bool is_native(const Json& config) {
  const auto name = config.at("main_args").at("env").get<std::string>();
  return !Registry<EnvironmentFamily>::find(name).code_options;
}

}  // namespace

std::map<const Variant*, int> pack_kinds(const Sweep& sweep) {
  // With users' code, the runs of a process compute one at a time.
  if (has_foreign_code()) return {};
  std::map<const Variant*, int> kinds;
  std::map<std::string, int> by_work;
  for (const Variant& variant : sweep.variants) {
    Json config = *variant.resolved.config;
    if (!is_native(config)) continue;
    config["algo_args"].erase("seed");
    blank_real_numbers(config["algo_args"]);
    kinds[&variant] = by_work.emplace(json_text(config), std::ssize(by_work)).first->second;
  }
  return kinds;
}

}  // namespace harl::sweep
