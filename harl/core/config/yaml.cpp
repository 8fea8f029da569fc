#include "harl/core/config/yaml.hpp"

#include <algorithm>
#include <set>

#include <nlohmann/json.hpp>

#include "harl/core/config/loose_values.hpp"
#include "harl/core/config/yaml_events.hpp"
#include "harl/core/system/files.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"
#include "harl/core/util/unicode.hpp"

namespace harl {
namespace {

using Kind = YamlEvent::Kind;

constexpr std::string_view kStandardTag = "tag:yaml.org,2002:";

bool has_tag(const YamlEvent& event, std::initializer_list<std::string_view> names) {
  return event.tag.starts_with(kStandardTag) &&
         std::ranges::find(names, event.tag.substr(kStandardTag.size())) != names.end();
}

/// A text that is pasted from a web page may have no-break spaces for any of its spaces. Only one
/// between two letters stays, as part of a value.
std::string with_plain_spaces(std::string_view content) {
  constexpr std::string_view kNoBreak = "\xC2\xA0";
  constexpr std::string_view kSyntax = " \r\n:,-#[]{}";
  std::string plain;
  while (!content.empty()) {
    const std::string_view next = content.substr(0, content.starts_with(kNoBreak) ? 2 : 1);
    content.remove_prefix(next.size());
    const bool is_layout =
        next == kNoBreak && (plain.empty() || content.empty() || content.starts_with(kNoBreak) ||
                             kSyntax.find(plain.back()) != std::string_view::npos ||
                             kSyntax.find(content.front()) != std::string_view::npos);
    plain += is_layout ? " " : next;
  }
  return plain;
}

/// The number that a word without quotes stands for, or else the word.
Json number_or_word(const std::string& word) {
  if (word.starts_with('_') || word.find_first_not_of("0123456789+-._eE") != std::string::npos) {
    return word;
  }
  std::string digits = word.substr(word.starts_with('+') ? 1 : 0);
  std::erase(digits, '_');
  if (Json number = Json::parse(digits, nullptr, false); number.is_number()) return number;
  // JSON lacks ".5" and "5.".
  const std::optional<double> fraction = to_number(digits);
  return fraction && digits.find('.') != std::string::npos ? Json(*fraction) : Json(word);
}

/// Builds the values of a document's events. An alias builds its anchor's value again.
class Composer {
 public:
  Composer(std::vector<YamlEvent> events, std::string_view origin)
      : events_(std::move(events)), origin_(origin) {}

  /// The value that starts at the event `at`, which it moves past.
  Json value(size_t& at, int depth) {
    const YamlEvent& event = events_[at++];
    if (event.kind == Kind::kAlias) {
      size_t anchor = event.anchor;
      return value(anchor, depth);
    }
    count(event);
    if (event.kind == Kind::kScalar) return scalar(event);
    if (depth == kDeepestNesting) {
      event.refuse(origin_, text("nested more than {} deep", kDeepestNesting));
    }
    if (!event.tag.empty() && !has_tag(event, {"seq", "map", "python/tuple"})) refuse_tag(event);
    return event.kind == Kind::kSequence ? sequence(at, depth + 1) : mapping(at, depth + 1);
  }

 private:
  void count(const YamlEvent& event) {
    bytes_ += event.words.size();
    if (++values_ <= kMostYamlValues && bytes_ <= kLargestConfig) return;
    throw ConfigError(
        text("{}, with its aliases written out, is over the limit of {} keys and values, or {} MB",
             origin_, kMostYamlValues, kLargestConfig / 1'000'000));
  }

  [[noreturn]] void refuse_tag(const YamlEvent& event) const {
    event.refuse(origin_,
                 text("the tag {} is not read; write a plain value", in_quotes(event.tag)));
  }

  Json scalar(const YamlEvent& event) const {
    if (event.tag.empty() ? !event.is_plain : has_tag(event, {"str"})) return event.words;
    if (!event.tag.empty() && !has_tag(event, {"null", "bool", "int", "float"})) refuse_tag(event);
    const Json word = event.words;
    if (is_word(word, {"", "~", "null"})) return nullptr;
    if (is_word(word, {"true", "yes", "on"})) return true;
    if (is_word(word, {"false", "no", "off"})) return false;
    if (is_word(word, {".inf", "+.inf", "-.inf", ".nan"})) {
      event.refuse(origin_, text("{} is not a finite number", in_quotes(event.words)));
    }
    return number_or_word(event.words);
  }

  Json sequence(size_t& at, int depth) {
    Json elements = Json::array();
    while (events_[at].kind != Kind::kEnd) elements.push_back(value(at, depth));
    ++at;
    return elements;
  }

  /// A mapping's own keys override those that `<<` brings, and earlier of those later ones.
  Json mapping(size_t& at, int depth) {
    std::vector<std::pair<std::string, Json>> members;
    std::set<std::string> keys;
    Json bases = Json::array();
    while (events_[at].kind != Kind::kEnd) {
      const YamlEvent& key = events_[at++];
      if (key.kind != Kind::kScalar) key.refuse(origin_, "a key must be a word");
      count(key);
      if (!keys.insert(key.words).second) {
        key.refuse(origin_, text("the key {} stands twice", in_quotes(key.words)));
      }
      Json member = value(at, depth);
      if (key.words != "<<" || !key.is_plain) {
        members.emplace_back(key.words, std::move(member));
        continue;
      }
      bases = member.is_array() ? std::move(member) : Json::array({std::move(member)});
      if (!std::ranges::all_of(bases, &Json::is_object)) {
        key.refuse(origin_, "<< must be followed by a mapping, or a list of them");
      }
    }
    ++at;
    for (Json& base : bases) {
      for (auto& [key, member] : base.get_ref<Json::object_t&>()) {
        if (keys.insert(key).second) members.emplace_back(key, std::move(member));
      }
    }
    return object_of(std::move(members));
  }

  std::vector<YamlEvent> events_;
  std::string_view origin_;
  size_t values_ = 0;
  size_t bytes_ = 0;
};

}  // namespace

Json parse_yaml(std::string_view content, std::string_view origin) {
  std::vector<YamlEvent> events = yaml_events(with_plain_spaces(to_utf8(content, origin)), origin);
  if (events.empty()) throw ConfigError(text("{} is empty", origin));
  size_t first = 0;
  return Composer(std::move(events), origin).value(first, 0);
}

bool is_yaml(const std::filesystem::path& path) {
  const std::string extension = lower_case(path.extension().string());
  return extension == ".yaml" || extension == ".yml";
}

Json read_json_or_yaml(const std::filesystem::path& path) {
  if (!is_yaml(path)) return read_json(path);
  return parse_yaml(read_file(expand_home(path), kLargestConfig), in_quotes(path.string()));
}

}  // namespace harl
