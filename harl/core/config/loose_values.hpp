// Values as people write them, in configs, in sweep files and on the command line.
#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>

#include "harl/core/config/json.hpp"

namespace harl {

/// Whether it is one of the words, which are in lower case, whatever its own case and blanks.
bool is_word(const Json& value, std::initializer_list<std::string_view> words);

/// Reads what Python would: "1e7", "+3", ".5", "10_000".
std::optional<double> to_number(const Json& value);

/// Also reads "yes", "on" and 1, and their opposites.
std::optional<Json> to_boolean(const Json& value);

/// "[64, 64]", "(64, 64,)" and "64,64" give two words.
Json split_list(std::string_view list);

}  // namespace harl
