#include "harl/core/config/config.hpp"

#include <nlohmann/json.hpp>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"

namespace harl::testing {
namespace {

OptionGroup model("args.model");
const Option<int64_t> kSteps(model, "steps", 10, "", at_least(1));
const Option<int> kCount(model, "count", 1, "");
const Option<double> kRate(model, "rate", 0.5, "", between(-1, 1));
const Option<bool> kFlag(model, "flag", false, "");
const Option<std::vector<int>> kSizes(model, "sizes", {8}, "", at_least(1));
const Option<std::string> kKind(model, "kind", "relu", "", one_of({"relu", "Tanh"}));
const Option<std::optional<std::string>> kPath(model, "path", "here", "");
OptionGroup world("world");
const Option<double> kWorldRate(world, "rate", 0, "");
const Option<Json> kTable(world, "table", {"[]"}, "");
OptionGroup elsewhere("world");
const Option<int> kForeign(elsewhere, "foreign", 0, "");

Config typed(const std::string& key, const std::string& value) {
  return {{&model, &world}, {Setting::typed(key, value)}};
}

Config written(const std::string& document) {
  return {{&model, &world}, settings_from_json(parse_json(document, "file"), "file")};
}

TEST_CASE("values are read as people type them") {
  CHECK(typed("steps", "1e7")[kSteps] == 10'000'000);
  CHECK(typed("STEPS", "10_000")[kSteps] == 10'000);
  CHECK(typed("args.model.steps", "3.0")[kSteps] == 3);
  CHECK(typed("model.rate", "-.5")[kRate] == -0.5);
  CHECK(typed("flag", "True")[kFlag]);
  CHECK(!typed("flag", "FALSE")[kFlag]);
  CHECK(typed("kind", "tanh")[kKind] == "Tanh");
  CHECK(!typed("path", "None")[kPath]);
  CHECK(typed("table", "[[1, None],]")[kTable] == Json::parse("[[1, null]]"));
  for (const char* list : {"[64,64]", "64,64", "(64, 64,)", " [ 64 , 6.4e1 ] "}) {
    CHECK(typed("sizes", list)[kSizes] == std::vector{64, 64});
  }
  const Config file = written(R"({"ARGS": {"Model": {"Steps": 1e7, "rate": "0.25", "sizes": 4}}})");
  CHECK(file[kSteps] == 10'000'000);
  CHECK(file[kRate] == 0.25);
  CHECK(file[kSizes] == std::vector{4});
}

TEST_CASE("a bad value or key is refused by name, with what is allowed") {
  CHECK_FAILS(ConfigError, typed("steps", "2.5"),
              "the command line: args.model.steps is '2.5'; it must be an integer of at least 1");
  CHECK_FAILS(ConfigError, typed("count", "3e9"), "at most 2147483647");
  CHECK_FAILS(ConfigError, typed("steps", "9007199254740993"), "at most 9007199254740991");
  CHECK_FAILS(ConfigError, typed("model.rate", "nan"), "a number from -1 to 1");
  CHECK_FAILS(ConfigError, typed("model.rate", "0,5"), "a number from -1 to 1");
  CHECK_FAILS(ConfigError, typed("flag", "maybe"), "true or false");
  CHECK_FAILS(ConfigError, typed("kind", "gelu\n"), "'gelu\\x0a'; it must be one of relu, Tanh");
  for (const char* list : {"[]", "[64,0]", "[1.5]", "64,,64"}) {
    CHECK_FAILS(ConfigError, typed("sizes", list), "a list of one or more integers");
  }
  CHECK_FAILS(ConfigError, typed("rate", "0"),
              "'rate' is ambiguous; write one of args.model.rate, world.rate");
  CHECK_FAILS(ConfigError, typed("stepz", "1"),
              "unknown key 'stepz'; the nearest is args.model.steps");
  CHECK_FAILS(ConfigError, written(R"({"world": {"steps": 1}})"),
              "the nearest is args.model.steps");
  CHECK_FAILS(ConfigError, written(R"({"args": {"modle": {}}})"), "the nearest is args.model ");
  CHECK_FAILS(ConfigError, written(R"({"args": {"model": {"steps": true}}})"), "an integer");
  CHECK_FAILS(ConfigError, written(R"({"args": {"model": {"steps": 1, "Steps": 2}}})"),
              "steps is given twice");
  CHECK_FAILS(ConfigError, written(R"({"args": 3})"), "args is a section");
  CHECK_FAILS(ConfigError, written("[]"), "must be a JSON object");
}

TEST_CASE("a config knows which settings were used") {
  const Config config({&model}, {Setting::typed("steps", "10"), Setting::typed("foreign", "1")},
                      R"({"count": 7})");
  CHECK(config[kCount] == 7);
  CHECK(!config.used_setting(0));
  CHECK(config.setting_is_default(0));
  CHECK(config[kSteps] == 10);
  CHECK(config.used_setting(0));
  CHECK(!config.used_setting(1));
  CHECK(!config.has(kForeign));

  config.forget_read(kSteps);
  CHECK(config.untracked()[kSteps] == 10);
  CHECK(!config.used_setting(0));
}

TEST_CASE("a config builds on those that it extends, relative to its own folder") {
  const TemporaryFolder folder;
  folder.write("base/root.json", R"({"args": {"model": {"steps": 1, "count": 1, "rate": 1}}})");
  folder.write("base/left.json", R"({"extends": "root.json", "args": {"model": {"count": 2}}})");
  folder.write("right.json", R"({"extends": "base/../base/root.json", "world": {"rate": 2}})");
  const auto file = folder.write(
      "own.json",
      R"({"extends": ["base/left.json", "right.json"], "args": {"model": {"steps": 3}}})");
  const Config config({&model, &world}, read_settings(file));
  CHECK(config[kSteps] == 3);
  CHECK(config[kCount] == 2);
  CHECK(config[kRate] == 1);
  CHECK(config[kWorldRate] == 2);

  CHECK_FAILS(ConfigError,
              read_settings(folder.write("loop.json", R"({"extends": "./loop.json"})")),
              "extends itself");
  CHECK_FAILS(ConfigError, read_settings(folder.write("lost.json", R"({"extends": "gone.json"})")),
              "gone.json': No such file");
  CHECK_FAILS(ConfigError, read_settings(folder.path()), "Is a directory");
}

TEST_CASE("a config is refused past its limits of files and keys") {
  const TemporaryFolder folder;
  folder.write("1.json", R"({"args": {"model": {"steps": 3}}})");
  for (int link = 2; link <= 101; ++link) {
    const std::string base = text("{}.json", link - 1);
    folder.write(text("{}.json", link), json_text({{"extends", {base, base}}}));
  }
  CHECK(Config({&model}, read_settings(folder.path() / "100.json"))[kSteps] == 3);
  CHECK_FAILS(ConfigError, read_settings(folder.path() / "101.json"), "limit of 100 files");

  std::string keys;
  for (int key = 0; key <= 10'000; ++key) keys += text(R"("key{}": 0,)", key);
  CHECK_FAILS(ConfigError, written("{" + keys + "}"), "file is over the limit of 10000 keys");
  CHECK(written(R"({"world": {"table": {)" + keys + "}}}")[kTable].size() == 10'001);
}

}  // namespace
}  // namespace harl::testing
