#include "harl/core/system/ranks.hpp"

#include <algorithm>

namespace harl {

const Ranks& Ranks::alone() {
  static const Ranks one;
  return one;
}

void serialize_by_environment(const Archive& archive, std::string_view name, std::span<float> own,
                              int blocks, int envs, const Ranks& ranks) {
  const Shard shard = ranks.shard_with(envs);
  const size_t block_size = own.size() / blocks;
  const size_t width = block_size / envs;
  std::vector<float> all;
  for (int block = 0; block < blocks; ++block) {
    std::ranges::copy(ranks.join<float>(own.subspan(block * block_size, block_size)),
                      std::back_inserter(all));
  }
  archive.field(name, all);
  for (int block = 0; archive.restoring() && block < blocks; ++block) {
    const size_t first = (size_t{1} * block * shard.total + shard.own.begin) * width;
    std::copy_n(all.data() + first, block_size, own.data() + block * block_size);
  }
}

}  // namespace harl
