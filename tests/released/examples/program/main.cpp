// Trains and evaluates from a program. Its argument is the folder for the run.
#include <iostream>

#include "runners/api.hpp"

int main(int argc, char** argv) try {
  const harl::Json summary = harl::train({
      .options = {{"env", "matrix_game"}, {"num_env_steps", 2e4}, {"hidden_sizes", {16, 16}}},
      .run_dir = argc > 1 ? argv[1] : "",
  });
  const harl::Json result = harl::evaluate({.run_dir = summary["run_dir"], .episodes = 50});
  std::cout << "mean return " << result["return_mean"] << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
