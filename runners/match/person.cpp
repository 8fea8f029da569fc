#include "runners/match/person.hpp"

#include <algorithm>
#include <istream>
#include <ostream>

#include <nlohmann/json.hpp>

#include "harl/core/util/errors.hpp"
#include "runners/evaluate/saved_policy.hpp"
#include "runners/setup/run_options.hpp"

namespace harl {
namespace {

/// Beyond this many, actions are listed only by their numbers.
constexpr size_t kMostNamedActions = 60;

/// The rows, columns and planes that an environment in Python gives an observation; else empty.
std::vector<int> board_shape(const Json& sketch) {
  for (const Json& part : sketch.value("parts", Json::array())) {
    if (part.at(0) == "observation") return board_shape(part.at(1));
  }
  const auto shape = sketch.value("shape", std::vector<int>());
  return shape.size() == 3 ? shape : std::vector<int>();
}

/// A board of flags shows, in each cell, the letter of the first plane that has one set.
std::string numbers_in_words(const TaskSpec& task, int agent, const std::vector<float>& values) {
  constexpr std::string_view kLetters = "XOABCDEFGHIJKL";
  const auto is_flag = [](float value) { return value == 0 || value == 1; };
  const std::vector<int> shape =
      task.description.empty()
          ? std::vector<int>()
          : board_shape(Json::parse(task.description).at("agents").at(agent).at("sketches").at(0));
  std::string words;
  if (shape.empty() || shape[2] > std::ssize(kLetters) ||
      std::ssize(values) != int64_t{shape[0]} * shape[1] * shape[2] ||
      !std::ranges::all_of(values, is_flag)) {
    for (const float value : values) words += text(" {:g}", value);
    return "You observe:" + words;
  }
  for (int cell = 0; cell < shape[0] * shape[1]; ++cell) {
    const auto planes = std::span(values).subspan(size_t{1} * cell * shape[2], shape[2]);
    const auto plane = std::ranges::find(planes, 1) - planes.begin();
    words += {plane == shape[2] ? '.' : kLetters[plane], (cell + 1) % shape[1] == 0 ? '\n' : ' '};
  }
  return words + "X marks the first plane of your observation, and O the second.";
}

class Table {
 public:
  Table(Policy& policy, const PersonsSeat& seat)
      : policy_(policy), seat_(seat), task_(policy.task()), game_(policy.make_environment()) {}

  /// Returns whether the person has stayed to the end.
  bool play(int number) {
    const Experiment& experiment = policy_.saved().experiment();
    RandomStream random(experiment.seed(), Purpose::kEvaluationEpisodes, 0, number);
    game_->reset(random);
    memory_ = {};
    const size_t count = task_.agents.size();
    std::vector<double> returns(count);
    out_.assign(count, 0);
    seat_.output << text("\nGame {}. You are {}.\n", number + 1, task_.agents[seat_.agent].name);
    while (std::ranges::count(out_, 0) > 0) {
      std::vector<std::vector<float>> actions;
      for (int agent = 0; agent < task_.agent_count(); ++agent) {
        actions.push_back(action_of(agent));
        if (actions.back().empty()) return false;
      }
      std::vector<float> rewards(count);
      std::vector<uint8_t> terminated(count);
      std::vector<uint8_t> truncated(count);
      game_->step(std::vector<std::span<const float>>(actions.begin(), actions.end()),
                  {rewards, terminated, truncated}, random);
      for (size_t agent = 0; agent < count; ++agent) {
        returns[agent] += rewards[agent];
        out_[agent] = out_[agent] || terminated[agent] || truncated[agent];
      }
    }
    show(observe(seat_.agent));
    std::vector<std::string> earned(count);
    for (size_t agent = 0; agent < count; ++agent)
      earned[agent] = text("{} {:g}", name_of(static_cast<int>(agent)), returns[agent]);
    seat_.output << "The game is over. Returns: " << join(earned) << ".\n" << std::flush;
    return true;
  }

 private:
  std::string name_of(int agent) const {
    return agent == seat_.agent ? "you" : task_.agents[agent].name;
  }

  AgentObservation observe(int agent) const {
    const AgentSpec& spec = task_.agents[agent];
    AgentObservation seen{
        std::vector<float>(spec.observation.value_count()),
        std::vector<uint8_t>(spec.observation.pixel_count()),
        std::vector<uint8_t>(spec.has_action_mask ? spec.action.mask_width() : 0)};
    game_->observe(agent, {seen.values, seen.pixels});
    if (spec.has_action_mask) game_->available_actions(agent, seen.available_actions);
    return seen;
  }

  /// Empty if the person leaves.
  std::vector<float> action_of(int agent) {
    const AgentSpec& spec = task_.agents[agent];
    if (out_[agent] || game_->is_absent(agent))
      return std::vector<float>(spec.action.action_width());
    if (agent == seat_.agent) return ask(observe(agent));
    std::vector<float> action =
        policy_.act({{spec.name, observe(agent)}}, memory_, seat_.sampled).at(spec.name);
    std::string words = spec.action.kind() == Space::Kind::kDiscrete
                            ? game_->action_in_words(agent, static_cast<int>(action[0]))
                            : "";
    for (size_t part = 0, parts = words.empty() ? action.size() : 0; part < parts; ++part)
      words += text("{}{:g}", part > 0 ? " " : "", action[part]);
    seat_.output << text("{}: {}\n", spec.name, words);
    return action;
  }

  void show(const AgentObservation& seen) const {
    const std::string view = game_->view_in_words(seat_.agent);
    seat_.output << "\n"
                 << (view.empty() ? numbers_in_words(task_, seat_.agent, seen.values) : view)
                 << "\n";
  }

  std::vector<float> ask(const AgentObservation& seen) const {
    show(seen);
    std::vector<std::string> numbers;
    std::vector<std::string> names;
    for (int action = 0; action < task_.agents[seat_.agent].action.counts()[0]; ++action) {
      if (!seen.available_actions.empty() && !seen.available_actions[action]) continue;
      numbers.push_back(std::to_string(action));
      names.push_back(game_->action_in_words(seat_.agent, action));
    }
    std::vector<std::string> listed = numbers;
    for (size_t index = 0; index < names.size() && names.size() <= kMostNamedActions; ++index) {
      if (!names[index].empty()) listed[index] += text(" ({})", names[index]);
    }
    seat_.output << "Moves: " << join(listed) << "\n";
    for (std::string line; seat_.output << "Your move, or q to quit: " << std::flush &&
                           std::getline(seat_.input, line);) {
      const std::string_view typed = trimmed(line);
      if (equal_ignoring_case(typed, "q") || equal_ignoring_case(typed, "quit")) break;
      if (typed.empty()) continue;
      for (const auto& found : {find_name(typed, numbers), find_name(typed, names)}) {
        if (found) return {std::stof(numbers[*found])};
      }
      seat_.output << in_quotes(typed) << " is not one of those moves.\n";
    }
    seat_.output << "\n";
    return {};
  }

  Policy& policy_;
  const PersonsSeat& seat_;
  const TaskSpec& task_;
  std::unique_ptr<Environment> game_;
  Policy::Memory memory_;
  std::vector<uint8_t> out_;
};

}  // namespace

void play_with_person(Policy& policy, const PersonsSeat& seat, int games) {
  const TaskSpec& task = policy.task();
  if (!task.takes_turns)
    throw ConfigError(text(
        "a person can play only a game of turns, and in {} all act at once; `harl render` shows it",
        task.name));
  const AgentSpec& agent = task.agents[seat.agent];
  if (agent.action.kind() != Space::Kind::kDiscrete) {
    throw ConfigError(text("a person can choose only Discrete actions, and those of {} are {}",
                           agent.name, agent.action.describe()));
  }
  Table table(policy, seat);
  int game = 0;
  while (game < games && table.play(game)) ++game;
}

}  // namespace harl
