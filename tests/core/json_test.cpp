#include "harl/core/config/json.hpp"

#include <nlohmann/json.hpp>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/mutate.hpp"

namespace harl::testing {
namespace {

/// Text of the Basic Multilingual Plane, in units of `width` bytes.
std::string encoded(std::u16string_view units, int width, bool big_endian) {
  std::string bytes;
  for (const uint32_t unit : units) {
    for (int i = 0; i < width; ++i) {
      bytes += static_cast<char>(unit >> (8U * (big_endian ? width - 1 - i : i)));
    }
  }
  return bytes;
}

TEST_CASE("JSON reads the same in every encoding, with a byte-order mark or without") {
  const Json expected = {{"name", "caf\u00e9"}};
  CHECK(parse_json("\xEF\xBB\xBF{\r\n\"name\": \"caf\u00e9\"\r\n}\r\n", "file") == expected);
  for (const int width : {2, 4}) {
    for (const bool big_endian : {false, true}) {
      CHECK(parse_json(encoded(u"\uFEFF{\"name\": \"caf\u00e9\"}", width, big_endian), "file") ==
            expected);
      CHECK(parse_json(encoded(u"{\"name\": \"caf\u00e9\"}", width, big_endian), "file") ==
            expected);
    }
  }
}

TEST_CASE("an encoding is told whatever the text starts with, and all of Unicode is read") {
  for (const bool big_endian : {false, true}) {
    for (const std::u16string_view start : {u"#\u4E00\n", u"#\u0416\n", u"\uFEFF\uFEFF", u""}) {
      for (const int width : {2, 4}) {
        CHECK(parse_json(encoded(std::u16string(start) + u"7", width, big_endian), "file") == 7);
      }
    }
    CHECK(parse_json(encoded(u"\"\U0001F600\"", 2, big_endian), "file") == "\U0001F600");
    CHECK_FAILS(ConfigError, parse_json(encoded(u"12\xD83D", 2, big_endian), "file"),
                "damaged UTF-16");
    CHECK_FAILS(ConfigError, parse_json(encoded(u"12", 4, big_endian) + "3", "file"),
                "damaged UTF-32");
  }
  CHECK(parse_json("7", "file") == 7);
  CHECK(parse_json("7 // caf\xE9, in Latin-1", "file") == 7);
}

TEST_CASE("an object of very many keys keeps them all, in their order") {
  constexpr int kKeys = 100'000;
  std::string document = "{";
  for (int key = kKeys; key > 0; --key) document += text(R"("{0}": {0},)", key);
  int expected = kKeys;
  for (const Json& value : parse_json(document + "}", "file"))
    expected -= value == expected ? 1 : 0;
  CHECK(expected == 0);
}

TEST_CASE("comments, trailing commas and Python's words are read, but not inside text") {
  CHECK(parse_json(R"({ // one
    "a": [1, 2, /* two */ ], # three
    "b": True, "c": None, "d": "x, ] // True \" # ",
  })",
                   "file") ==
        Json::parse(R"({"a": [1, 2], "b": true, "c": null, "d": "x, ] // True \" # "})"));
}

TEST_CASE("a fault in JSON is named, with its line and column") {
  const std::vector<std::pair<std::string, const char*>> cases = {
      {"{\n  /* \u00e9 */ \"a\": 1 2\n}", "file, line 2, column 18: unexpected number"},
      {"{\r\n  a: 1}", "line 2, column 3: not JSON; names and text need double quotes"},
      {"```json\n{}\n```", "line 1, column 1: a backtick; leave out Markdown's"},
      {"[1,,]", "line 1, column 4"},
      {"[,]", "line 1, column 2"},
      {"{\"a\": 1", "unexpected end of input"},
      {"[1e999]", "line 1, column 6"},
      {"{} /* x", "line 1, column 4: this comment never ends"},
      {R"({"a": {"b": 1, "b": 2}})", "the key 'a.b' stands twice"},
      {" // nothing\n", "file is empty"},
      {std::string(100, '['), "nested more than 64 deep"},
      {std::string("{}\0x", 4), "NUL"},
      {std::string("\xFF\xFE{", 3), "damaged UTF-16"},
  };
  for (const auto& [content, message] : cases)
    CHECK_FAILS(ConfigError, parse_json(content, "file"), message);
}

Json random_json(RandomStream& random, int depth) {
  const std::array<Json, 7> leaves = {nullptr, true, -3, 2.5e-7, "a // b", "\\\" ,]", "None #"};
  if (depth == 0 || random.below(4) == 0) return leaves[random.below(7)];
  Json value = random.below(2) == 0 ? Json::array() : Json::object();
  for (int count = random.below(4); count > 0; --count) {
    (value.is_array() ? value[value.size()] : value[text("/*{}", count)]) =
        random_json(random, depth - 1);
  }
  return value;
}

TEST_CASE("any document survives comments and trailing commas") {
  RandomStream random(1);
  const std::array<const char*, 4> endings = {"\r\n", " // \"x\", ]\n", " /* { */\n", " # y\n"};
  for (int round = 0; round < 300; ++round) {
    const Json document = random_json(random, 4);
    const std::vector<std::string> lines = split(document.dump(1), '\n');
    std::string decorated;
    for (size_t i = 0; i < lines.size(); ++i) {
      const bool last_item = i + 1 < lines.size() && trimmed(lines[i + 1]).find_first_of("]}") == 0;
      decorated += lines[i] + (last_item ? "," : "") + endings[random.below(4)];
    }
    REQUIRE(parse_json(decorated, "file") == document);
  }
}

TEST_CASE("a damaged document is read as strict JSON reads it, or refused on one line") {
  RandomStream random(2);
  int refused = 0;
  for (int round = 0; round < 2000; ++round) {
    const std::string damaged = mutate(random_json(random, 3).dump(), random);
    try {
      const Json read = parse_json(damaged, "file");
      if (Json::accept(damaged)) REQUIRE(read == Json::parse(damaged));
    } catch (const ConfigError& error) {
      REQUIRE(std::string_view(error.what()).find('\n') == std::string_view::npos);
      ++refused;
    }
  }
  CHECK(refused > 1000);
}

}  // namespace
}  // namespace harl::testing
