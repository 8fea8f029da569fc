#include "harl/core/config/yaml.hpp"

#include <nlohmann/json.hpp>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/mutate.hpp"

namespace harl::testing {
namespace {

constexpr std::string_view kSample = R"(--- # A note.
base: &base
  sizes: [64, 64,]
  rate: 0.5
other: &other {rate: 2, more: 3}
own:
  sizes:
    - 8
    - *other
  <<: [*base, *other]
"<<": |
  two
  lines
pair: !!python/tuple [1, !!str 2]
...
)";

TEST_CASE("YAML's blocks, anchors and merges are read") {
  CHECK(parse_yaml(kSample, "file") == Json::parse(R"({
    "base": {"sizes": [64, 64], "rate": 0.5},
    "other": {"rate": 2, "more": 3},
    "own": {"sizes": [8, {"rate": 2, "more": 3}], "rate": 0.5, "more": 3},
    "<<": "two\nlines\n",
    "pair": [1, "2"]})"));
  CHECK(parse_yaml(std::string("\xFF\xFEk\0:\0 \0\xE9\0\r\0\n\0", 14), "file") ==
        Json{{"k", "\u00e9"}});
}

TEST_CASE("no-break spaces lay YAML out as spaces do") {
  CHECK(parse_yaml("a:\n\u00a0\u00a0b:\u00a0x\u00a0y\u00a0# z\n  c: [1,\u00a02]\u00a0", "file") ==
        Json{{"a", {{"b", "x\u00a0y"}, {"c", {1, 2}}}}});
}

TEST_CASE("a word of YAML has the type that its writer means") {
  const std::vector<std::pair<const char*, const char*>> cases = {
      {"~", "null"},
      {"", "null"},
      {"Null", "null"},
      {"True", "true"},
      {"no", "false"},
      {"'no'", R"("no")"},
      {"-3", "-3"},
      {"+3", "3"},
      {"10_000", "10000"},
      {"10.0", "10.0"},
      {"1e-5", "1e-05"},
      {".5", "0.5"},
      {"5.", "5.0"},
      {R"("5")", R"("5")"},
      {"!!float 2.5", "2.5"},
      {"6x1", R"("6x1")"},
      {"010", R"("010")"},
      {"1:30", R"("1:30")"},
      {"1.2.3", R"("1.2.3")"},
      {"2024-01-05", R"("2024-01-05")"},
      {"_1", R"("_1")"},
      {"a,b # c", R"("a,b")"},
      {"9007199254740993", "9007199254740993"}};
  for (const auto& [word, json] : cases) {
    CHECK(json_text(parse_yaml(text("key: {}", word), "file").at("key")) == json);
  }
}

/// Each list holds the one before it ten times.
std::string lists_of_aliases(const std::string& first, int levels) {
  std::string document = text("- &0 {}\n", first);
  for (int level = 1; level <= levels; ++level) {
    document += text("- &{} [{}]\n", level, join(std::vector(10, text("*{}", level - 1))));
  }
  return document;
}

TEST_CASE("a fault in YAML is named, with its line and column") {
  const std::vector<std::pair<std::string, const char*>> cases = {
      {"a: 1\n b: 2", "file, line 2, column 3: mapping values are not allowed"},
      {"a:\n\tb: 2", "indented with spaces, not tabs"},
      {"```yaml\na: 1\n```", "line 1, column 1: a backtick; leave out Markdown's"},
      {"a: [1, 2", "did not find expected ',' or ']'"},
      {"a: 1\nb: 2\na: 3", "line 3, column 1: the key 'a' stands twice"},
      {"a: 1\n---\nb: 2", "line 2, column 1: a second document"},
      {"agents: *_0", "text that starts with * needs quotes"},
      {"a: !!python/object:os.system x", "python/object:os.system' is not read"},
      {"a: !!set {x}", "is not read"},
      {"a: -.inf", "not a finite number"},
      {"[1]: 2", "a key must be a word"},
      {"<<: 3", "<< must be followed by a mapping"},
      {"a: 1\nb: caf\xE9\n", "line 2: "},
      {"# nothing\n", "file is empty"},
      {std::string(1'000'000, '['), "nested more than 64 deep"},
      {"&self [*self]", "nested more than 64 deep"},
      {"[" + join(std::vector<std::string>(100'000, "1")) + "]", "limit of 100000 keys and values"},
      {lists_of_aliases("x", 9), "with its aliases written out, is over the limit"},
      {lists_of_aliases(std::string(100'000, 'x'), 2), "or 4 MB"},
  };
  for (const auto& [content, message] : cases) {
    CHECK_FAILS(ConfigError, parse_yaml(content, "file"), message);
  }
}

TEST_CASE("damaged YAML is read, or refused on one line") {
  RandomStream random(3);
  int refused = 0;
  for (int round = 0; round < 2000; ++round) {
    try {
      const Json read = parse_yaml(mutate(std::string(kSample), random), "file");
      REQUIRE(parse_json(json_text(read), "again") == read);
    } catch (const ConfigError& error) {
      REQUIRE(std::string_view(error.what()).starts_with("file"));
      REQUIRE(std::string_view(error.what()).find('\n') == std::string_view::npos);
      ++refused;
    }
  }
  CHECK(refused > 500);
  CHECK(refused < 2000);
}

}  // namespace
}  // namespace harl::testing
