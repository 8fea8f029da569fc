#include "harl/core/config/yaml_events.hpp"

#include <algorithm>
#include <map>
#include <new>

#include <yaml.h>

#include "harl/core/config/json.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

namespace harl {
namespace {

using Kind = YamlEvent::Kind;

std::string string_of(const yaml_char_t* letters) {
  return letters == nullptr ? "" : reinterpret_cast<const char*>(letters);
}

class Parser {
 public:
  Parser(std::string_view content, std::string_view origin) : content_(content), origin_(origin) {
    if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    yaml_parser_set_encoding(&parser_, YAML_UTF8_ENCODING);
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(content_.data()),
                                 content_.size());
  }
  ~Parser() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;

  /// It lasts until the next call.
  const yaml_event_t& next() {
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) == 0) refuse();
    return event_;
  }

 private:
  [[noreturn]] void refuse() const {
    if (parser_.error == YAML_MEMORY_ERROR) throw std::bad_alloc();
    std::string reason = parser_.problem;
    if (parser_.error == YAML_READER_ERROR) {
      const std::string before = content_.substr(0, parser_.problem_offset);
      throw ConfigError(text("{}, line {}: {}; it must be text in UTF-8", origin_,
                             std::ranges::count(before, '\n') + 1, reason));
    }
    if (parser_.context != nullptr) reason = text("{} {}", reason, parser_.context);
    const int letter = parser_.error == YAML_SCANNER_ERROR ? *parser_.buffer.pointer : 0;
    if (letter == '\t') reason = "a tab; YAML is indented with spaces, not tabs";
    if (letter == '`') reason = "a backtick; leave out Markdown's ``` lines, or put text in quotes";
    YamlEvent{.line = parser_.problem_mark.line, .column = parser_.problem_mark.column}.refuse(
        origin_, reason);
  }

  std::string content_;
  std::string_view origin_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
};

/// Fills in a value's event, and returns the anchor that it has or, for an alias, refers to.
std::string describe_value(const yaml_event_t& raw, YamlEvent& event) {
  switch (raw.type) {
    case YAML_SCALAR_EVENT:
      event.tag = string_of(raw.data.scalar.tag);
      event.words.assign(reinterpret_cast<const char*>(raw.data.scalar.value),
                         raw.data.scalar.length);
      event.is_plain = raw.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
      return string_of(raw.data.scalar.anchor);
    case YAML_SEQUENCE_START_EVENT:
      event.kind = Kind::kSequence;
      event.tag = string_of(raw.data.sequence_start.tag);
      return string_of(raw.data.sequence_start.anchor);
    case YAML_MAPPING_START_EVENT:
      event.kind = Kind::kMapping;
      event.tag = string_of(raw.data.mapping_start.tag);
      return string_of(raw.data.mapping_start.anchor);
    case YAML_ALIAS_EVENT:
      event.kind = Kind::kAlias;
      return string_of(raw.data.alias.anchor);
    default:
      event.kind = Kind::kEnd;
      return "";
  }
}

}  // namespace

void YamlEvent::refuse(std::string_view origin, std::string_view reason) const {
  throw ConfigError(text("{}, line {}, column {}: {}", origin, line + 1, column + 1, reason));
}

std::vector<YamlEvent> yaml_events(std::string_view content, std::string_view origin) {
  Parser parser(content, origin);
  parser.next();  // The stream starts.
  if (parser.next().type == YAML_STREAM_END_EVENT) return {};

  std::vector<YamlEvent> events;
  std::map<std::string, size_t> anchors;
  size_t values = 0;
  int depth = 0;
  for (const yaml_event_t* raw = &parser.next(); raw->type != YAML_DOCUMENT_END_EVENT;
       raw = &parser.next()) {
    YamlEvent event{.line = raw->start_mark.line, .column = raw->start_mark.column};
    const std::string anchor = describe_value(*raw, event);
    if (event.kind == Kind::kAlias) {
      if (!anchors.contains(anchor)) {
        event.refuse(origin, text("no anchor is named {}; text that starts with * needs quotes",
                                  in_quotes(anchor)));
      }
      event.anchor = anchors[anchor];
    } else if (!anchor.empty()) {
      anchors[anchor] = events.size();
    }
    if (event.kind == Kind::kEnd) {
      --depth;
    } else if (++values > kMostYamlValues) {
      event.refuse(origin, text("it is over the limit of {} keys and values", kMostYamlValues));
    }
    // LibYAML takes quadratic time over deep nesting, so that is stopped here already.
    const bool opens = event.kind == Kind::kSequence || event.kind == Kind::kMapping;
    if (opens && ++depth > kDeepestNesting) {
      event.refuse(origin, text("nested more than {} deep", kDeepestNesting));
    }
    events.push_back(std::move(event));
  }
  if (const yaml_event_t& more = parser.next(); more.type != YAML_STREAM_END_EVENT) {
    YamlEvent{.line = more.start_mark.line, .column = more.start_mark.column}.refuse(
        origin, "a second document starts here; a file holds one");
  }
  return events;
}

}  // namespace harl
