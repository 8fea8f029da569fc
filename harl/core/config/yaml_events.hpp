// YAML's syntax, by LibYAML. yaml.cpp gives the events their meaning.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace harl {

/// The most keys and values of a YAML document, with each alias written out.
constexpr size_t kMostYamlValues = 100'000;

struct YamlEvent {
  enum class Kind { kScalar, kSequence, kMapping, kEnd, kAlias };

  /// Throws a ConfigError that says where the event is.
  [[noreturn]] void refuse(std::string_view origin, std::string_view reason) const;

  Kind kind = Kind::kScalar;
  /// Both count from 0.
  size_t line = 0;
  size_t column = 0;
  std::string tag;
  /// A scalar's, and whether it stands without quotes.
  std::string words;
  bool is_plain = false;
  /// For an alias, the index of the event that has its anchor.
  size_t anchor = 0;
};

/// Those of the only document in some UTF-8 text; none if there is no document.
std::vector<YamlEvent> yaml_events(std::string_view content, std::string_view origin);

}  // namespace harl
