// Any bytes as a config file, in JSON or YAML, and as the value of an option of each type.
#include <nlohmann/json.hpp>

#include "harl/core/config/config.hpp"
#include "harl/core/config/harl_layout.hpp"
#include "harl/core/config/yaml.hpp"
#include "tests/fuzz/fuzzer.hpp"

namespace harl {
namespace {

OptionGroup options("algo_args.model");
const Option<bool> kFlag(options, "flag", false, "");
const Option<int> kCount(options, "count", 1, "", at_least(0));
const Option<int64_t> kSteps(options, "steps", 1, "");
const Option<std::optional<double>> kRate(options, "rate", 1, "", between(0, 1));
const Option<std::vector<int>> kSizes(options, "sizes", {1}, "", at_least(1));
const Option<std::string> kKind(options, "kind", "relu", "", one_of({"relu", "tanh"}));
const Option<std::optional<std::string>> kPath(options, "path", "", "");
const Option<Json> kTable(options, "table", {"{}"}, "");

OptionGroup main_options("main_args");
const Option<std::string> kAlgo(main_options, "algo", "file", "", one_of({"file"}));

void read_all(const Settings& settings) {
  const Config config({&options, &main_options}, settings);
  json_text({config[kFlag], config[kCount], config[kSteps], config[kRate].value_or(0),
             config[kSizes], config[kKind], config[kPath].value_or(""), config[kTable]});
}

}  // namespace

void fuzz(std::string_view bytes) {
  for (const OptionBase* option : options.options()) {
    may_refuse([&] { json_text(option->accept(bytes)); });
  }
  may_refuse([&] { read_all(settings_from_json(parse_json(bytes, "file"), "file")); });
  may_refuse([&] { read_all(settings_from_yaml(parse_yaml(bytes, "file"), "file.yaml")); });
}

}  // namespace harl
