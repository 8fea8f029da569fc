// The options that decide what a run trains, for how long, and what it writes.
#pragma once

#include "envs/environment.hpp"
#include "harl/algorithms/algorithm.hpp"
#include "harl/core/config/versions.hpp"
#include "runners/storage/safetensors.hpp"

namespace harl::run {

inline OptionGroup top_options("", Applies::kToTheRun);
inline const Option<int> kFormat(top_options, "format_version", kConfigVersion,
                                 "The format that a config was saved in. With 1, missing keys have "
                                 "that version's defaults.",
                                 between(1, kConfigVersion));
inline const Option<Json> kTeams(
    top_options, "teams", {"{}"},
    R"(Each team's `agents`, `algo` and own options, as {"red": {"agents": ["agent_0"], )"
    R"("algo": "ppo", "lr": 0.001}}. On the command line, also --teams.red.lr 0.001.)");

inline OptionGroup main_options("main_args", Applies::kToTheRun);
inline const Option<std::string> kAlgo(main_options, "algo", "happo", "The algorithm.",
                                       one_of(Registry<Algorithm>::names));
inline const Option<std::string> kEnv(main_options, "env", "pettingzoo_mpe",
                                      "The family of environments.",
                                      one_of(Registry<EnvironmentFamily>::names));
inline const Option<std::string> kExpName(main_options, "exp_name", "installtest",
                                          "The experiment's name, which is one folder's name.");
inline const Option<std::optional<std::string>> kLoadConfig(
    main_options, "load_config", "",
    "On the command line, the config file. In a file, HARL's note of its origin, which is "
    "ignored.");

inline OptionGroup seed_options("algo_args.seed", Applies::kToTheRun);
inline const Option<bool> kSeedSpecify(
    seed_options, "seed_specify", true,
    "Use `seed`. If false one is drawn, and saved with the run.");
inline const Option<int64_t> kSeed(seed_options, "seed", 1, "Decides the whole run.", at_least(0));

inline OptionGroup train_options("algo_args.train", Applies::kToTheRun);
inline const Option<int> kEnvs(train_options, "n_rollout_threads", 20,
                               "The number of environments, whatever the number of threads.",
                               between(1, 1e6));
inline const Option<int64_t> kTotalSteps(
    train_options, "num_env_steps", 10'000'000,
    "The steps to train for, over all environments; rounded down to whole rollouts.", at_least(1));
inline const Option<int> kRolloutSteps(train_options, "episode_length", 200,
                                       "The steps of each environment in a rollout.",
                                       between(1, 1e7));
inline const Option<int> kLogInterval(train_options, "log_interval", 5,
                                      "The updates between lines of training metrics.",
                                      at_least(1));
inline const Option<int> kEvalInterval(
    train_options, "eval_interval", 25,
    "The updates between evaluations. The last update has one too.", at_least(1));
inline const Option<std::optional<std::string>> kModelDir(
    train_options, "model_dir", std::nullopt,
    "Start from the weights in this run folder or `models` folder, ours or HARL's.");
inline const Option<int> kCheckpointInterval(train_options, "checkpoint_interval", 100,
                                             "The most updates between checkpoints.", at_least(1));
inline const Option<double> kCheckpointMinutes(train_options, "checkpoint_minutes", 3,
                                               "The most minutes between checkpoints.", above(0));
inline const Option<int> kCheckpointsKept(train_options, "keep_checkpoints", 3,
                                          "How many of the newest checkpoints are kept.",
                                          at_least(1));
inline const Option<std::optional<double>> kStopReturn(
    train_options, "stop_return", std::nullopt,
    "If set, the run ends once `eval/return` reaches it, or without evaluation `train/return`.");

inline OptionGroup eval_options("algo_args.eval", Applies::kToTheRun);
inline const Option<bool> kUseEval(eval_options, "use_eval", true,
                                   "Evaluate the policy as training goes.");
inline const Option<int> kEvalEnvs(
    eval_options, "n_eval_rollout_threads", 10,
    "The environments that an evaluation's episodes are shared among.", between(1, 1e6));
inline const Option<int> kEvalEpisodes(eval_options, "eval_episodes", 20,
                                       "The episodes in an evaluation.", at_least(1));
inline const Option<std::string> kEvalActions(
    eval_options, "eval_actions", "greedy",
    "Whether an evaluation takes the most likely actions, or samples them as training does.",
    one_of({"greedy", "sampled"}));
inline const Option<int> kEvalEpisodeLimit(
    eval_options, "eval_episode_limit", 10'000,
    "The steps after which an evaluation or a clip cuts an episode that has not ended.",
    at_least(1));
inline const Version1Default kEarlierEvalEpisodeLimit(kEvalEpisodeLimit, {"1000000"});

inline bool evaluates_by_sampling(const Config& config) {
  return config[kEvalActions] == "sampled";
}

inline OptionGroup logger_options("algo_args.logger", Applies::kToTheRun);
inline const Option<std::string> kLogDir(logger_options, "log_dir", "./results",
                                         "The folder that run folders are made below.");

}  // namespace harl::run
