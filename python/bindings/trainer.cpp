// Training a step at a time.
#include "runners/train/trainer.hpp"

#include "harl/agents/scripts.hpp"
#include "python/bindings/bridge.hpp"
#include "python/bindings/rollouts.hpp"
#include "python/bindings/specs.hpp"
#include "python/bindings/tensors.hpp"

namespace harl::bindings {
namespace {

/// The rollout, with nothing left on loan to the host.
Rollout& arrays_of(CollectedBatch& batch) {
  Rollout& rollout = batch.rollout();
  batch.hand_back("Python");
  return rollout;
}

class SteppedTrainer {
 public:
  explicit SteppedTrainer(Trainer trainer)
      : trainer_(std::move(trainer)), access_(*trainer_, "the trainer is closed") {}

  std::shared_ptr<Borrowed<OpenRollout>> collect() {
    return step([&](Trainer& trainer) {
      CollectedBatch& batch = trainer.collect();
      loan_.emplace(rollout_.emplace(batch, trainer.task()),
                    "a rollout can be used only between collect() and update()");
      return loan_->borrowed();
    });
  }

  py::dict update() {
    return to_dict(step([&](Trainer& trainer) {
      if (loan_) rollout_->check();
      loan_.reset();
      return trainer.update();
    }));
  }

  void close() {
    if (access_.is_taken_back()) return;
    access_.use([&](Trainer& /*trainer*/) {
      access_.take_back();
      loan_.reset();
      trainer_.reset();
    });
  }

  template <class Work>
  std::invoke_result_t<Work, Trainer&> step(const Work& work) {
    return access_.use(work, Signals::kDeferred);
  }

  /// It may be asked from a callback.
  py::tuple progress() {
    const auto [updates, total, steps, finished] = in_harl([&] {
      if (!trainer_) throw ConfigError("the trainer is closed");
      return std::tuple(trainer_->updates(), trainer_->total_updates(), trainer_->env_steps(),
                        trainer_->finished());
    });
    return py::make_tuple(updates, total, steps, finished);
  }

 private:
  std::optional<Trainer> trainer_;
  Borrowed<Trainer> access_;
  std::optional<OpenRollout> rollout_;
  std::optional<Loan<OpenRollout>> loan_;
};

std::unique_ptr<SteppedTrainer> open_trainer(const std::string& path, const std::string& options,
                                             bool resumes) {
  return in_harl(
      [&] {
        const Json given = parse_json(options, "the options");
        return std::make_unique<SteppedTrainer>(resumes ? Trainer::resume(path, given)
                                                        : Trainer({path, given}));
      },
      Signals::kDeferred);
}

}  // namespace

OpenRollout::OpenRollout(CollectedBatch& batch, const TaskSpec& task)
    : batch_(batch), task_(task), rollout_(arrays_of(batch)) {}

at::Tensor OpenRollout::field(const std::string& name, int agent) {
  const Trajectories& all = rollout_.trajectories;
  const AgentTrajectories& own = all.agents.at(agent);
  const auto shared = [&](const AnyArray& array) {
    return array.width == 0 ? tensor_of(own.rewards).narrow(2, 0, 0)
                            : tensor_of(array).narrow(0, 0, all.steps);
  };
  const auto is_zero = [&](const AnyArray& array, int first) {
    return tensor_of(array).narrow(0, first, all.steps).squeeze(2).eq(0);
  };
  if (name == "observations") return shared(own.obs.values);
  if (name == "pixels") return shared(own.obs.pixels);
  if (name == "states") return shared(all.states[task_.state_per_agent ? agent : 0].values);
  if (name == "actions") return shared(own.actions);
  if (name == "log_probs") return shared(rollout_.agents[agent].action_log_probs);
  if (name == "rewards") return shared(own.rewards).squeeze(2);
  if (name == "available_actions") {
    return task_.agents[agent].has_action_mask && !own.available_actions.empty()
               ? shared(own.available_actions).ne(0)
               : at::Tensor();
  }
  if (name == "active") return is_zero(own.active_masks, 0).logical_not();
  if (name == "ended") return is_zero(own.masks, 1);
  if (name == "truncated") return is_zero(own.bad_masks, 1);
  const at::Tensor copy =
      name == "has_next" ? batch_.has_next(agent) : batch_.next_observations(agent);
  batch_.hand_back("Python");
  return copy;
}

void OpenRollout::add_rewards(int agent, const at::Tensor& bonus) {
  if (!bonus.isfinite().all().item<bool>()) {
    throw ConfigError("add_rewards got a NaN or an infinity");
  }
  batch_.add_rewards(agent, bonus);
  batch_.hand_back("add_rewards");
}

void OpenRollout::check() const {
  for (const ActorBuffer& agent : batch_.rollout().agents) {
    const Space& space = task_.agents[agent.agent_id].action;
    const std::span<const float> actions = agent.actions.all();
    for (size_t first = 0; first < actions.size(); first += agent.actions.width()) {
      require_indices(space, actions.subspan(first, agent.actions.width()), "changed rollout",
                      agent.name);
    }
  }
  batch_.hand_back("a change to the rollout");
}

void bind_trainer(py::module_& module) {
  BorrowedClass<OpenRollout>(module, "Rollout")
      .def("field",
           [](Borrowed<OpenRollout>& self, const std::string& name, int agent) {
             return wrap(self.use([&](OpenRollout& own) { return own.field(name, agent); }));
           })
      .def("add_rewards", [](Borrowed<OpenRollout>& self, int agent, const py::handle& bonus) {
        const at::Tensor given = unwrap(bonus, "the bonus");
        self.use([&](OpenRollout& own) { own.add_rewards(agent, given); });
      });

  py::class_<SteppedTrainer>(module, "Trainer")
      .def(py::init(&open_trainer))
      .def("collect", &SteppedTrainer::collect)
      .def("update", &SteppedTrainer::update)
      .def("close", &SteppedTrainer::close)
      .def("progress", &SteppedTrainer::progress)
      .def("evaluate",
           [](SteppedTrainer& self) { return to_dict(self.step(std::mem_fn(&Trainer::evaluate))); })
      .def("take_episode_metrics",
           [](SteppedTrainer& self) {
             return to_dict(self.step(std::mem_fn(&Trainer::take_episode_metrics)));
           })
      .def("weights_sha256",
           [](SteppedTrainer& self) { return self.step(std::mem_fn(&Trainer::weights_sha256)); })
      .def("task",
           [](SteppedTrainer& self) {
             return self.step([](Trainer& own) { return json_text(task_json(own.task())); });
           })
      .def("save", [](SteppedTrainer& self, const std::string& run_dir) {
        self.step([&](Trainer& own) { own.save(run_dir); });
      });
}

}  // namespace harl::bindings
