// A trainer's way into a run folder and out of it. With several ranks, all call these together.
#pragma once

#include <filesystem>
#include <string>

#include "runners/train/trainer_state.hpp"

namespace harl {

/// Loads the weights that `model_dir` names, if any, those of frozen agents, and the players of the
/// pool and of evaluations.
void load_starting_weights(TrainerState& run);

/// A folder's config, and then `changes`, which may only be those that leave its learning alone.
Settings settings_to_resume(const std::filesystem::path& run_dir, const Settings& changes);
/// Goes back to the newest checkpoint that is whole. Returns false if there has been none.
bool restore_checkpoint(TrainerState& run, const std::filesystem::path& run_dir);
/// The same, but a run that was killed before its first checkpoint starts again.
void resume_from(TrainerState& run, const std::filesystem::path& run_dir);

/// Writes the config, and removes the summary, which would tell of an earlier end after a kill.
void write_config(const TrainerState& run, const RunFolder& folder);
/// Writes a checkpoint and the models. Only the first rank has a `folder`.
void write_checkpoint(TrainerState& run, const RunFolder* folder);
Json summary_of(TrainerState& run, const std::string& status);
void write_summary(const RunFolder& folder, const Json& summary);

/// All of those, in the run's own folder if that is at `path`, and otherwise in a new one.
void save_whole_folder(TrainerState& run, const std::filesystem::path& path, bool is_finished);

}  // namespace harl
