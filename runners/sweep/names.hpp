// Users' words, as the names of folders.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "harl/core/config/settings.hpp"

namespace harl::sweep {

/// 60 bits that depend on the word alone, on any machine.
uint64_t stable_hash(std::string_view word);

/// The word itself if it is short, starts with a letter or a digit, and has only those and
/// "._=,+-". Otherwise what can be kept of it and a hash of the whole, so that names stay apart.
std::string safe_name(std::string_view word);

/// "lr=0.001,hidden_sizes=64x64".
std::string label_of(const Settings& settings);

}  // namespace harl::sweep
