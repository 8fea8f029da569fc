#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "harl/core/system/portable.hpp"

namespace harl::gpu {

/// Part of a list, small enough to be a kernel's argument, so that it needs no transfer.
template <class Item, int kCapacity>
struct Table {
  /// The whole list, as one table for each launch.
  static std::vector<Table> cut(std::span<const Item> list) {
    std::vector<Table> tables;
    for (int first = 0; first < std::ssize(list); first += kCapacity) {
      Table& table = tables.emplace_back();
      table.first = first;
      table.count = std::min(kCapacity, static_cast<int>(list.size()) - first);
      std::copy_n(list.begin() + first, table.count, table.items.begin());
    }
    return tables;
  }

  /// The list's item `index`, or null if another table has it.
  HARL_PORTABLE const Item* find(int index) const {
    return index >= first && index < first + count ? &items[index - first] : nullptr;
  }

  int first;
  int count;
  std::array<Item, kCapacity> items;
};

}  // namespace harl::gpu
