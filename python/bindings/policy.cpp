// Saved policies: acting, and what it takes to build an actor again as a torch.nn.Module.
#include "runners/evaluate/policy.hpp"

#include <pybind11/stl.h>

#include "harl/algorithms/algorithm.hpp"
#include "harl/models/heads/box_heads.hpp"
#include "harl/models/layers/layer_graph.hpp"
#include "python/bindings/arrays.hpp"
#include "python/bindings/bridge.hpp"
#include "python/bindings/specs.hpp"
#include "runners/evaluate/saved_policy.hpp"

namespace harl::bindings {
namespace {

/// By agent: values, pixels and available actions.
using Seen = std::map<std::string, std::tuple<Array<float>, Array<uint8_t>, Array<uint8_t>>>;

py::tuple act(Policy& policy, const Seen& seen, Policy::Memory memory, bool sampled) {
  std::map<std::string, AgentObservation> observations;
  for (const auto& [name, arrays] : seen) {
    const auto& [values, pixels, available] = arrays;
    observations[name] = {to_vector(values), to_vector(pixels), to_vector(available)};
  }
  const auto chosen = in_harl([&] { return policy.act(observations, memory, sampled); });
  py::dict actions;
  for (const auto& [name, action] : chosen) actions[to_str(name)] = to_array(action);
  return py::make_tuple(actions, std::move(memory));
}

/// A layer is the names of its weight and its bias, or null.
Json names_of(const Architecture& layers, Architecture::Affine layer) {
  const auto name = [&](int slot) {
    return slot < 0 ? Json() : Json(layers.parameters[slot].name);
  };
  return layer.weight < 0 && layer.bias < 0 ? Json()
                                            : Json::array({name(layer.weight), name(layer.bias)});
}

Json graph_of(const Architecture& layers) {
  // In the order of `Layer::Kind`.
  constexpr std::array kKinds = {"select", "earlier_action", "linear",     "norm",     "gelu",
                                 "sum",    "attention",      "average",    "presence", "links",
                                 "stack",  "join",           "first_token"};
  Json all = Json::array();
  for (const Layer& layer : layers.graph->layers) {
    Json parameters = Json::array();
    for (const Architecture::Affine part : layer.parameters)
      parameters.push_back(names_of(layers, part));
    all.push_back({{"kind", kKinds.at(static_cast<size_t>(layer.kind))},
                   {"inputs", layer.inputs},
                   {"tokens", layer.tokens},
                   {"parameters", parameters},
                   {"columns", layer.columns},
                   {"heads", layer.heads},
                   {"radius", layer.radius}});
  }
  // Null stands for an infinite radius, and for a constant that is not a number.
  return {
      {"layers", all}, {"constants", layers.graph->constants}, {"output", layers.graph->output}};
}

Json layers_of(const Architecture& layers) {
  const auto names = [&](Architecture::Affine layer) { return names_of(layers, layer); };
  Json all = {{"input_norm", names(layers.input_norm)}, {"gru_norm", names(layers.gru_norm)}};
  for (const char* list : {"convolutions", "hidden", "gru", "outputs"}) all[list] = Json::array();
  for (const auto& stack : layers.convolutions) {
    Json& own = all["convolutions"].emplace_back(Json::array());
    for (const auto& [kernel, stride, padding] : stack) {
      own.push_back(Json::array({names(kernel), stride, padding}));
    }
  }
  for (const auto& [linear, norm] : layers.hidden) {
    all["hidden"].push_back(Json::array({names(linear), names(norm)}));
  }
  for (const auto& [input, recurrent] : layers.recurrent()) {
    all["gru"].push_back(Json::array({names(input), names(recurrent)}));
  }
  for (const Architecture::Affine block : layers.outputs) all["outputs"].push_back(names(block));
  all["graph"] = layers.graph ? graph_of(layers) : Json();
  return all;
}

struct Actor {
  Config config;
  Json layout;
  StoredArrays weights;
};

Actor actor_of(const Roster& roster, int agent) {
  const AgentSpec& spec = roster.task().agents.at(agent);
  if (roster.policy(agent) == nullptr)
    throw ConfigError(spec.name + " is scripted, and has no network");
  if (const Algorithm* algorithm = roster.team_of(agent).algorithm; algorithm->policy) {
    throw ConfigError(text("{} chooses a team's actions by code of its own", algorithm->name));
  }
  if (roster.policy(agent)->acts_in_turn()) {
    throw ConfigError(
        text("mat chooses the actions of {} and its teammates together, so it has no module of its "
             "own; use act, harl export, or mat_dec",
             spec.name));
  }
  Network& network = roster.policy(agent)->network();
  const Architecture& layers = network.architecture();
  Actor actor{roster.team_of(agent).setup_of(agent).config, layers_of(layers)};
  actor.layout.update({{"custom_base", layers.custom_base},
                       {"inputs", layers.input.width()},
                       {"agent_ids", layers.input.agent_ids},
                       {"previous_action", layers.input.previous_action.has_value()},
                       {"state_width", layers.rnn_state_width()},
                       {"norm_epsilon", kLayerNormEpsilon},
                       {"least_sde_variance", kLeastSdeVariance},
                       {"beta_mode_floor", kBetaModeFloor},
                       {"scales", Json::array()}});
  for (const auto& [centre, unit] : action_scales(spec.action, actor.config)) {
    actor.layout["scales"].push_back({centre, unit});
  }
  network.serialize(Archive::saving_to(actor.weights));
  return actor;
}

py::tuple describe_actor(const Policy& policy, int agent) {
  const Actor actor = in_harl([&] { return actor_of(policy.saved().roster(), agent); });
  py::dict weights;
  for (const auto& [name, array] : actor.weights) {
    const py::bytes bytes(reinterpret_cast<const char*>(array.bytes.data()), array.bytes.size());
    weights[to_str(name)] = py::make_tuple(array.type, array.shape, bytes);
  }
  return py::make_tuple(actor.config, json_text(actor.layout), weights);
}

}  // namespace

void bind_policy(py::module_& module) {
  py::class_<Policy::Memory>(module, "Memory")
      .def(py::init())
      .def("__copy__", [](const Policy::Memory& memory) { return memory; })
      .def("__deepcopy__",
           [](const Policy::Memory& memory, const py::handle& /*known*/) { return memory; });
  py::class_<Policy>(module, "Policy")
      .def(py::init([](const std::string& run_dir, bool best, const std::string& options) {
        return in_harl([&] { return Policy({run_dir, best, parse_json(options, "the options")}); });
      }))
      .def("task", [](const Policy& policy) { return json_text(task_json(policy.task())); })
      .def("act", act)
      .def("actor", describe_actor);
}

}  // namespace harl::bindings
