// What each rank has of its own environments, put together as one process would have it.
#pragma once

#include <vector>

#include "envs/vector_env.hpp"
#include "harl/core/system/ranks.hpp"
#include "harl/core/util/function_ref.hpp"

namespace harl {

/// Lets this rank's environments play. If those of any rank fail, all ranks throw the error, so
/// that they can still save together and the first can write the summary.
void fail_together(const Ranks& ranks, FunctionRef<void()> play);

/// The episodes of every rank, in the order of the ranks.
std::vector<Episode> episodes_of_all_ranks(std::vector<Episode> own, const TaskSpec& task,
                                           const Ranks& ranks);

/// Adds the other ranks' environments and first steps to a Trainer's saved state.
void join_shards(StoredArrays& state, const Ranks& ranks);
/// Leaves only one shard's first steps in it.
void keep_shard(StoredArrays& state, Shard shard);

}  // namespace harl
