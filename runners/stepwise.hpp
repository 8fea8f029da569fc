// Training and acting a step at a time, for a program of your own. docs/programs.md is the guide.
//
//   harl::Trainer trainer({.config = "spread.json", .options = {{"seed", 3}}});
//   while (!trainer.finished()) {
//     harl::CollectedBatch& batch = trainer.collect();
//     harl::Metrics metrics = trainer.update();
//   }
//   trainer.save("results/mine");
//   harl::Policy policy({.run_dir = "results/mine"});
#pragma once

// IWYU pragma: begin_exports
#include "envs/environment.hpp"
#include "harl/callbacks/collected_batch.hpp"
#include "runners/api.hpp"
#include "runners/evaluate/policy.hpp"
#include "runners/train/trainer.hpp"
// IWYU pragma: end_exports
