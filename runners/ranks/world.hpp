// The processes that mpirun or srun started together.
#pragma once

#include "harl/core/system/ranks.hpp"
#include "harl/core/util/function_ref.hpp"

namespace harl {

/// Runs `work` on this rank and returns its result. Without a launcher, or with HARL_MPI=0, the
/// process trains alone and MPI is never started. If `work` throws on some ranks only, the error is
/// logged and the whole job ends, since the others would wait for ever.
int with_ranks(FunctionRef<int(const Ranks&)> work);

/// Runs a step that makes no collective call. If it throws a ConfigError on any rank, it does on
/// all.
void succeed_together(const Ranks& ranks, FunctionRef<void()> step);

/// Throws a ConfigError on every rank unless all have the same `value`.
void require_same_on_all(const Ranks& ranks, const std::string& value, std::string_view what);

}  // namespace harl
