#include "harl/core/config/json.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <set>
#include <vector>

#include <nlohmann/json.hpp>

#include "harl/core/system/files.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"
#include "harl/core/util/unicode.hpp"

namespace harl {
namespace {

[[noreturn]] void fail_at(std::string_view content, size_t offset, std::string_view origin,
                          std::string_view reason) {
  const std::string_view before = content.substr(0, offset);
  const std::string_view line = before.substr(before.rfind('\n') + 1);
  const auto starts_character = [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; };
  throw ConfigError(text("{}, line {}, column {}: {}", origin, std::ranges::count(before, '\n') + 1,
                         std::ranges::count_if(line, starts_character) + 1, reason));
}

/// The length of the string literal that `rest` starts with.
size_t string_length(std::string_view rest) {
  size_t length = 1;
  while (length < rest.size() && rest[length] != '"') length += rest[length] == '\\' ? 2 : 1;
  return std::min(length + 1, rest.size());
}

/// The length of the comment or unusual blank that `rest` starts with: 0 if there is none, npos if
/// it never ends.
size_t ignored_length(std::string_view rest) {
  if (rest.starts_with("//") || rest.starts_with('#')) {
    return std::min(rest.find_first_of("\r\n"), rest.size());
  }
  if (rest.starts_with("/*")) {
    const size_t end = rest.find("*/", 2);
    return end == std::string_view::npos ? end : end + 2;
  }
  return rest.starts_with("\xC2\xA0") ? 2 : 0;  // A no-break space, as pasted from a web page.
}

/// Rewrites what people add to JSON as plain JSON of the same length, so that offsets still hold.
std::string to_strict_json(const std::string& content, std::string_view origin) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 3> kPythonWords = {
      {{"True", "true"}, {"False", "false"}, {"None", "null"}}};
  std::string strict = content;
  size_t last_token = std::string::npos;
  bool comma_follows_value = false;
  for (size_t at = 0; at < content.size();) {
    const std::string_view rest = std::string_view(content).substr(at);
    if (const size_t length = ignored_length(rest)) {
      if (length == std::string_view::npos) fail_at(content, at, origin, "this comment never ends");
      strict.replace(at, length, length, ' ');
      at += length;
      continue;
    }
    const char letter = rest.front();
    if (letter == '\0') fail_at(content, at, origin, "a NUL byte; this is not a text file");
    if (letter == '`') fail_at(content, at, origin, "a backtick; leave out Markdown's ``` lines");
    if (std::isspace(static_cast<unsigned char>(letter))) {
      ++at;
      continue;
    }
    if ((letter == ']' || letter == '}') && comma_follows_value) strict[last_token] = ' ';
    comma_follows_value = letter == ',' && last_token != std::string::npos &&
                          std::string_view("[{,:").find(content[last_token]) == std::string::npos;
    for (const auto& [python, json] : kPythonWords) {
      if (rest.starts_with(python)) strict.replace(at, json.size(), json);
    }
    last_token = at;
    at += letter == '"' ? string_length(rest) : 1;
  }
  return strict;
}

/// Builds the document in linear time, and names the first syntax error, repeated key or excess of
/// nesting.
class Builder : public Json::json_sax_t {
 public:
  Builder(std::string_view content, std::string_view origin) : content_(content), origin_(origin) {}

  Json take() { return std::move(document_); }

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(int64_t value) override { return add(value); }
  bool number_unsigned(uint64_t value) override { return add(value); }
  bool number_float(double value, const std::string& /*digits*/) override { return add(value); }
  bool string(std::string& value) override { return add(std::move(value)); }
  bool binary(Json::binary_t& /*value*/) override { return false; }
  bool start_object(size_t /*size*/) override { return enter(); }
  bool start_array(size_t /*size*/) override { return enter(); }
  bool end_object() override { return add(object_of(leave().members)); }
  bool end_array() override { return add(leave().elements); }

  bool key(std::string& name) override {
    open_.back().members.emplace_back(name, Json());
    if (open_.back().keys.insert(name).second) return true;
    std::vector<std::string> path;
    for (const Container& container : open_) {
      if (!container.members.empty()) path.push_back(container.members.back().first);
    }
    throw ConfigError(text("{}: the key {} stands twice", origin_, in_quotes(join(path, "."))));
  }

  bool parse_error(size_t position, const std::string& /*token*/,
                   const Json::exception& error) override {
    // The library's message is "[id] parse error at POSITION: CONTEXT - REASON; last read: BYTES".
    std::string_view reason = error.what();
    reason = reason.substr(0, reason.find("; last read"));
    const size_t dash = reason.find(" - ");
    reason.remove_prefix(dash == std::string_view::npos ? reason.find("] ") + 2 : dash + 3);
    if (reason == "invalid literal")
      reason = "not JSON; names and text need double quotes, and a number starts with a digit";
    fail_at(content_, std::max<size_t>(position, 1) - 1, origin_, reason.substr(0, 200));
  }

 private:
  /// An object has members, and a list elements.
  struct Container {
    std::vector<std::pair<std::string, Json>> members;
    std::set<std::string> keys;
    Json::array_t elements;
  };

  bool enter() {
    if (open_.size() == kDeepestNesting) {
      throw ConfigError(text("{}: nested more than {} deep", origin_, kDeepestNesting));
    }
    open_.emplace_back();
    return true;
  }

  Container leave() {
    Container closed = std::move(open_.back());
    open_.pop_back();
    return closed;
  }

  bool add(Json value) {
    if (open_.empty()) {
      document_ = std::move(value);
    } else if (open_.back().members.empty()) {
      open_.back().elements.push_back(std::move(value));
    } else {
      open_.back().members.back().second = std::move(value);
    }
    return true;
  }

  std::string_view content_;
  std::string_view origin_;
  std::vector<Container> open_;
  Json document_;
};

}  // namespace

Json object_of(std::vector<std::pair<std::string, Json>> members) {
  Json object = Json::object();
  auto& entries = object.get_ref<Json::object_t&>();
  entries.reserve(members.size());
  for (auto& [key, value] : members) entries.emplace_back(std::move(key), std::move(value));
  return object;
}

Json parse_json(std::string_view content, std::string_view origin) {
  const std::string decoded = to_utf8(content, origin);
  const std::string strict = to_strict_json(decoded, origin);
  if (trimmed(strict).empty()) throw ConfigError(text("{} is empty", origin));
  Builder builder(decoded, origin);
  Json::sax_parse(strict, &builder);
  return builder.take();
}

Json read_json(const std::filesystem::path& path) {
  return parse_json(read_file(expand_home(path), kLargestConfig), in_quotes(path.string()));
}

std::string json_text(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace harl
