#include "runners/api.hpp"

#include "harl/core/system/files.hpp"
#include "harl/core/system/temporary_folder.hpp"
#include "tests/support/checks.hpp"

namespace harl {
namespace {

Json short_run(int steps) {
  return {{"env", "memory"},        {"num_env_steps", steps}, {"episode_length", 10},
          {"n_rollout_threads", 2}, {"hidden_sizes", {8}},    {"torch_threads", 1}};
}

TEST_CASE("a program trains, resumes and evaluates") {
  const TemporaryFolder folder("harl-api-");
  const Json whole = train({.options = short_run(80), .run_dir = folder.path() / "whole"});
  const Json half = train({.options = short_run(40), .run_dir = folder.path() / "half"});
  CHECK(whole["status"] == "finished");
  CHECK(half["weights_sha256"] != whole["weights_sha256"]);
  const Json resumed = resume({.run_dir = half["run_dir"], .options = {{"num_env_steps", 80}}});
  CHECK(resumed["weights_sha256"] == whole["weights_sha256"]);

  const Json result = evaluate({.run_dir = whole["run_dir"], .episodes = 7, .sampled = true});
  CHECK(result["episodes"] == 7);
  CHECK(result["actions"] == "sampled");
  CHECK_FAILS(ConfigError, train({.options = short_run(40), .run_dir = whole["run_dir"]}), "whole");
  CHECK_FAILS(ConfigError, resume({.run_dir = half["run_dir"], .options = {{"lr", 1}}}),
              "resume cannot change 'lr'");
}

TEST_CASE("options are bare, dotted or nested, and override the file") {
  const TemporaryFolder folder("harl-api-");
  const auto file = folder.path() / "config.json";
  write_file_atomically(file, R"({"algo_args": {"model": {"lr": 0.5, "gain": 0.25}}})");
  for (const Json& options : {Json{{"lr", 0.125}}, Json{{"model.lr", "0.125"}},
                              Json::parse(R"({"algo_args": {"model": {"lr": 0.125}}})")}) {
    const Json model =
        train({.config = file, .options = options, .dry_run = true})["algo_args"]["model"];
    CHECK(model["lr"] == 0.125);
    CHECK(model["gain"] == 0.25);
  }
  CHECK(train({.options = {{"seed", 5}}, .dry_run = true})["algo_args"]["seed"]["seed"] == 5);
  CHECK_FAILS(ConfigError, train({.options = {"lr", 0.1}}), R"(as {{"lr", 0.001}})");
  CHECK_FAILS(ConfigError, train({.options = {{"lrr", 0.1}}}), "the nearest is algo_args.model.lr");
  CHECK_FAILS(ConfigError, train({.options = {{"plugin", "gone.so"}}}), "does not exist");
}

}  // namespace
}  // namespace harl
