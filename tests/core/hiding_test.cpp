// Foreign code against built-in names and options, which are faked here.
#include <nlohmann/json.hpp>

#include "harl/core/config/config.hpp"
#include "harl/core/config/registry.hpp"
#include "tests/support/checks.hpp"

namespace harl::testing {
namespace {

constexpr bool kBuiltIn = true;

struct Thing {
  static constexpr std::string_view kKind = "algorithm";
  std::string name;
  int maker = 0;
};

struct WithEmptyLog {
  WithEmptyLog() { log = {}; }

  RegistrationLog& log = registration_log();
};

TEST_CASE_FIXTURE(WithEmptyLog, "a foreign name hides a later one, whichever comes first") {
  Registry<Thing>::add({"early", 1}, kBuiltIn);
  CHECK(!has_foreign_code());
  const Thing& hidden = Registry<Thing>::find("early");
  const Registration<Thing> second({"Early", 2});
  CHECK(has_foreign_code());
  CHECK(Registry<Thing>::find("early").maker == 2);
  CHECK(hidden.maker == 1);

  Registry<Thing>::add({"late", 1});
  Registry<Thing>::add({"late", 2}, kBuiltIn);
  CHECK(Registry<Thing>::find("late").maker == 1);
  CHECK(std::ranges::count(Registry<Thing>::names(), "late") == 1);
  CHECK(join(log.hidden_names) == "the algorithm 'Early', the algorithm 'late'");
  CHECK(log.taken_names.empty());

  Registry<Thing>::add({"early", 3});
  CHECK(join(log.taken_names) == "the algorithm 'early'");
}

TEST_CASE_FIXTURE(WithEmptyLog, "a released name is not hidden, and no built-in hides another") {
  Registry<Thing>::add({"happo", 1}, kBuiltIn);
  Registry<Thing>::add({"HAPPO", 2});
  Registry<Thing>::add({"twin", 1}, kBuiltIn);
  Registry<Thing>::add({"twin", 2}, kBuiltIn);
  CHECK(Registry<Thing>::find("HAPPO").maker == 1);
  CHECK(join(log.taken_names) == "the algorithm 'HAPPO', the algorithm 'twin'");
  CHECK(log.hidden_names.empty());
}

OptionGroup common("algo_args.model", Applies::kToEveryTeam);
const Option<int> kHeads(common, "heads", 1, "", {}, kBuiltIn);
const Option<int> kDepth(common, "depth", 1, "", {}, kBuiltIn);
const Option<int> kGain(common, "gain", 1, "", {}, kBuiltIn);
OptionGroup family("env_args");
const Option<int> kSide(family, "side", 1, "", {}, kBuiltIn);

OptionGroup own_model("algo_args.model");
const Option<std::string> kOwnHeads(own_model, "heads", "few", "");
OptionGroup own_family("env_args");
const Option<int> kOwnDepth(own_family, "Depth", 2, "");
const Option<int> kOwnGain(own_family, "gain", 2, "");
const Option<int> kOwnSide(own_family, "side", 2, "");

TEST_CASE("a foreign option takes the settings of a later one, and its place in the config") {
  const Config config(
      {&common, &own_model, &own_family},
      {Setting::written("algo_args.model.heads", "many", "a file"), Setting::typed("depth", "7")});
  CHECK(config[kOwnHeads] == "many");
  CHECK(config[kOwnDepth] == 7);
  CHECK(config[kHeads] == 1);
  CHECK(config[kDepth] == 1);
  CHECK(config.to_json()["algo_args"]["model"] == Json{{"gain", 1}, {"heads", "many"}});
  CHECK(!Setting::typed("depth", "7").names(kDepth));
  CHECK(Config::of_some({&common}, {Setting::typed("heads", "many")})[kHeads] == 1);
  CHECK(Config({&common, &own_model}, {}, R"({"heads": "all"})")[kOwnHeads] == "all");
}

TEST_CASE("a released option is not hidden") {
  CHECK(hidden_options({&common}) == std::vector<const OptionBase*>{&kHeads, &kDepth});
}

TEST_CASE("a listed option is hidden only where the foreign one applies too") {
  const Settings settings = {Setting::typed("side", "7")};
  CHECK(Config({&family}, settings)[kSide] == 7);
  CHECK(Config({&family, &own_family}, settings)[kSide] == 1);
}

}  // namespace
}  // namespace harl::testing
