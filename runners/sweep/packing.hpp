// Which jobs may share a process.
#pragma once

#include <map>

#include "runners/sweep/sweep.hpp"

namespace harl::sweep {

/// Each job keeps some files open, and a process is commonly allowed 1024.
constexpr int kLargestPack = 128;

/// A number for each checked variant whose jobs may share a process. Variants have the same one if
/// they differ only in real numbers of `algo_args`, such as `lr`, and so do the same work.
std::map<const Variant*, int> pack_kinds(const Sweep& sweep);

}  // namespace harl::sweep
