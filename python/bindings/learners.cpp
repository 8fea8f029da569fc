// Agents, teams' updates and callbacks that are written in Python. Each calls the methods of a
// `PartHooks` of pyharl/_hooks.py, on the thread that has called harl.
#include <pybind11/stl.h>

#include "harl/algorithms/algorithm.hpp"
#include "harl/algorithms/team_update.hpp"
#include "harl/callbacks/callback.hpp"
#include "harl/losses/actor_steps.hpp"
#include "python/bindings/networks.hpp"
#include "python/bindings/parts.hpp"
#include "python/bindings/rollouts.hpp"
#include "python/bindings/specs.hpp"
#include "python/bindings/tensors.hpp"
#include "runners/setup/experiment.hpp"

namespace harl::bindings {
namespace {

template <class... More>
Shared make_hooks(const py::object& factory, const Config& config, const Json& known,
                  const More&... more) {
  const py::gil_scoped_acquire lock;
  return share(factory(config, json_text(known), more...));
}

void serialize_hooks(const py::object& hooks, const Archive& archive) {
  const py::gil_scoped_acquire lock;
  std::vector<uint8_t> state;
  if (!archive.restoring()) {
    const auto saved = hooks.attr("save")().cast<std::string>();
    state.assign(saved.begin(), saved.end());
  }
  archive.resizable_field("python", state);
  if (archive.restoring())
    hooks.attr("restore")(py::bytes(std::string(state.begin(), state.end())));
}

class PythonAgent : public OnPolicyBase {
 public:
  struct Setup {
    const ActorSetup& actor;
    int epochs;
    const py::object& factory;
  };

  explicit PythonAgent(const Setup& setup)
      : OnPolicyBase(setup.actor, setup.epochs), device_(setup.actor.compute.device) {
    const Loan own(modules(), "parameters can be added only in an agent's __init__");
    const Json known = {{"agent", agent_json(setup.actor.agent)}, {"device", device_.str()}};
    hooks_ = make_hooks(setup.factory, setup.actor.config, known, own.borrowed());
    const py::gil_scoped_acquire lock;
    if (hooks_->attr("keeps_old_distribution").cast<bool>()) keep_old_distribution();
  }

  bool needs_host_arrays() const override { return false; }

  Metrics update(const ActorBatch& sample) override {
    Metrics own;
    Metrics metrics = descend(sample, [&](const ActorSteps& steps) {
      const Loan lent(steps, "the steps can be used only in the loss that was given them");
      const py::gil_scoped_acquire lock;
      const py::tuple result = hooks_->attr("loss")(
          lent.borrowed(), entropy_coef(), wrap(steps.ratio), wrap(steps.log_probs),
          wrap(steps.entropy), wrap(steps.outputs), wrap(steps.old_log_probs),
          wrap(steps.advantages), wrap(steps.factor));
      own = to_metrics(result[1]);
      at::Tensor loss = unwrap(result[0], "the loss");
      if (loss.device() == device_) return loss;
      throw ConfigError(
          text("the loss is on {}, and must be on {}", loss.device().str(), device_.str()));
    });
    append_metrics(metrics, "", own);
    return metrics;
  }

 protected:
  void serialize(const Archive& archive) override { serialize_hooks(*hooks_, archive); }

 private:
  at::Device device_;
  Shared hooks_;
};

struct OpenTeam {
  TeamActors& actors;
  RandomStream& random;
};

class PythonUpdate : public TeamUpdate {
 public:
  PythonUpdate(const TeamUpdateSetup& setup, const py::object& factory)
      : hooks_(make_hooks(factory, setup.config, {{"task", task_json(setup.task)}})) {}

  Metrics run(TeamActors& team, RandomStream& random) override {
    std::vector<std::vector<int>> groups;
    for (const ActorGroup& group : team.groups()) groups.push_back(group.agents);
    OpenTeam open{team, random};
    const Loan lent(open, "a team can be used only in the `run` that was given it");
    const py::gil_scoped_acquire lock;
    return to_metrics(hooks_->attr("run")(lent.borrowed(), groups, team.has_value_per_agent()));
  }

  void serialize(const Archive& archive) override { serialize_hooks(*hooks_, archive); }

 private:
  Shared hooks_;
};

class PythonCallback : public Callback {
 public:
  PythonCallback(const CallbackSetup& setup, const py::object& factory)
      : Callback(setup),
        task_(setup.task),
        hooks_(make_hooks(factory, setup.config,
                          {{"task", task_json(task_)}, {"device", setup.compute.device}})) {
    const py::gil_scoped_acquire lock;
    sees_rollouts_ = hooks_->attr("sees_rollouts").cast<bool>();
  }

  Metrics on_batch(CollectedBatch& batch, const RunProgress& progress) override {
    if (!sees_rollouts_) return {};
    OpenRollout rollout(batch, task_);
    Metrics metrics;
    {
      const Loan lent(rollout, "a rollout can be used only in the on_batch that was given it");
      const py::gil_scoped_acquire lock;
      metrics = to_metrics(tell("on_batch", py::cast(lent.borrowed()), progress));
    }
    rollout.check();
    return metrics;
  }

  Metrics on_update(const Metrics& metrics, const RunProgress& progress) override {
    const py::gil_scoped_acquire lock;
    return to_metrics(tell("on_update", to_dict(metrics), progress));
  }

  Verdict on_evaluation(const Metrics& metrics, const RunProgress& progress) override {
    const py::gil_scoped_acquire lock;
    return tell("on_evaluation", to_dict(metrics), progress).cast<bool>() ? Verdict::kStop
                                                                          : Verdict::kContinue;
  }

  void serialize(const Archive& archive) override { serialize_hooks(*hooks_, archive); }

 private:
  py::object tell(const char* hook, const py::object& news, const RunProgress& progress) const {
    return hooks_->attr(hook)(news, progress.updates, progress.total_updates, progress.env_steps);
  }

  const TaskSpec& task_;
  Shared hooks_;
  bool sees_rollouts_ = false;
};

/// The option that counts an algorithm's epochs of Adam.
std::string epochs_of(const Algorithm& algorithm) {
  for (const std::string& name : option_names(algorithm.actor.options)) {
    if (name.ends_with("_epoch")) return name;
  }
  throw ConfigError(
      text("{} takes no gradient steps on a loss; choose another for `like`, such as "
           "happo, mappo or haa2c",
           algorithm.name));
}

/// `like` with the factory's loss, or with its update of the team. Its own options start anew, and
/// those of `like` stay.
void register_algorithm(const std::string& name, const std::string& help, const std::string& code,
                        const std::string& defaults, const py::object& factory,
                        const std::string& like, bool is_update) {
  const Shared kept = share(factory);
  in_harl([&] {
    Algorithm algorithm = Registry<Algorithm>::find(like);
    if (equal_ignoring_case(name, like)) throw ConfigError(text("{} cannot be like itself", name));
    PythonPart part =
        python_part(Algorithm::kKind, like).value_or(PythonPart{.like = algorithm.name});
    const std::string epochs = is_update ? "" : epochs_of(algorithm);
    const OptionGroups own = declare_options("algo_args.algo", parse_json(defaults, "options"),
                                             run_option_groups(&algorithm, nullptr));
    std::ranges::copy(option_names(own), std::back_inserter(part.options));
    OptionGroups& listed = is_update ? algorithm.options : algorithm.actor.options;
    listed.insert(listed.end(), own.begin(), own.end());
    if (is_update) {
      algorithm.update = [kept, own](const TeamUpdateSetup& setup) {
        note_as_read(setup.config, own);
        return std::make_unique<PythonUpdate>(setup, *kept);
      };
    } else {
      algorithm.actor.make = [kept, own, epochs](const ActorSetup& setup) {
        note_as_read(setup.config, own);
        return make_actor<PythonAgent, OnPolicyBase>(
            PythonAgent::Setup{setup, setup.config.value_of(epochs).get<int>(), *kept});
      };
    }
    part.code = code;
    algorithm.name = name;
    algorithm.help = help;
    register_part(std::move(algorithm), std::move(part));
  });
}

void register_callback(const std::string& name, const std::string& help, const std::string& code,
                       const std::string& defaults, const py::object& factory) {
  const Shared kept = share(factory);
  in_harl([&] {
    const OptionGroups options = declare_options("algo_args.train", parse_json(defaults, "options"),
                                                 options_of_other_parts(CallbackKind::kKind, name));
    const auto make = [kept, options](const CallbackSetup& setup) {
      note_as_read(setup.config, options);
      return std::make_unique<PythonCallback>(setup, *kept);
    };
    register_part(CallbackKind{name, help, make, options},
                  {.options = option_names(options), .code = code});
  });
}

void bind_steps(py::module_& module) {
  BorrowedClass<const ActorSteps> steps(module, "Steps");
  for (const auto& [name, member] :
       {std::pair("observations", &ActorSteps::observations),
        std::pair("actions", &ActorSteps::actions),
        std::pair("available_actions", &ActorSteps::available_actions),
        std::pair("old_outputs", &ActorSteps::old_outputs), std::pair("kl", &ActorSteps::kl)}) {
    steps.def(name, [read = std::mem_fn(member)](Borrowed<const ActorSteps>& self) {
      return wrap(self.use(read));
    });
  }
}

void bind_team(py::module_& module) {
  using Self = Borrowed<OpenTeam>;
  using Agents = std::vector<int>;
  BorrowedClass<OpenTeam> team(module, "Team");
  for (const auto& [name, member] :
       {std::pair("advantages", &TeamActors::advantages), std::pair("factor", &TeamActors::factor),
        std::pair("log_probs", &TeamActors::log_probs)}) {
    team.def(name, [read = std::mem_fn(member)](Self& self, int agent) {
      return wrap(self.use([&](OpenTeam& own) { return read(own.actors, agent); }));
    });
  }
  team.def("ratio", [](Self& self, int agent, const py::handle& earlier) {
    const at::Tensor given = unwrap(earlier, "the earlier log_probs").detach();
    return wrap(self.use([&](OpenTeam& own) { return own.actors.ratio(agent, given); }));
  });
  team.def("mean", [](Self& self, int agent, const py::handle& values) {
    const at::Tensor given = unwrap(values, "the values").to(at::kFloat);
    return self.use([&](OpenTeam& own) { return own.actors.mean(agent, given); });
  });
  team.def("standardize_advantages", [](Self& self, const Agents& agents) {
    self.use([&](OpenTeam& own) { own.actors.standardize_advantages(agents); });
  });
  team.def("train", [](Self& self, const Agents& agents) {
    self.use([&](OpenTeam& own) { own.actors.train(agents, own.random); });
  });
  team.def("shuffled", [](Self& self, Agents agents) {
    self.use([&](OpenTeam& own) { own.random.shuffle(std::span(agents)); });
    return agents;
  });
}

}  // namespace

void bind_learners(py::module_& module) {
  bind_steps(module);
  bind_team(module);
  BorrowedClass<OwnModules>(module, "OwnModules").def("add", add_parameters);
  module.def("register_algorithm", register_algorithm);
  module.def("register_callback", register_callback);
}

}  // namespace harl::bindings
