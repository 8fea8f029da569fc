// A torch.nn.Module of Python's as a network.
#include "python/bindings/networks.hpp"

#include <torch/nn/module.h>

#include "harl/models/custom_network.hpp"
#include "python/bindings/parts.hpp"
#include "python/bindings/specs.hpp"
#include "python/bindings/tensors.hpp"

namespace harl::bindings {
namespace {

/// It holds the very tensors of a Python module, under their names. So what harl does to its
/// parameters, such as moving them into a flat buffer, happens to Python's.
class Mirror : public torch::nn::Module {
 public:
  /// Both are lists of (name, tensor).
  Mirror(const py::handle& parameters, const py::handle& buffers) {
    for (const py::handle pair : parameters) add(pair, /*is_parameter=*/true);
    for (const py::handle pair : buffers) add(pair, /*is_parameter=*/false);
  }

 private:
  void add(const py::handle& pair, bool is_parameter) {
    const std::vector<std::string> path = split(pair[py::int_(0)].cast<std::string>(), '.');
    const at::Tensor tensor = unwrap(pair[py::int_(1)], path.back());
    Module* holder = this;
    for (const std::string& name : std::span(path).first(path.size() - 1)) {
      const auto children = holder->named_children();
      holder = children.contains(name)
                   ? children[name].get()
                   : holder->register_module(name, std::make_shared<Module>()).get();
    }
    if (is_parameter) {
      holder->register_parameter(path.back(), tensor, tensor.requires_grad());
    } else {
      holder->register_buffer(path.back(), tensor);
    }
  }
};

/// `hooks` is a `NetworkHooks` of pyharl/_hooks.py.
class PythonNetwork : public Mirror {
 public:
  explicit PythonNetwork(const py::object& hooks)
      : Mirror(hooks.attr("parameters"), hooks.attr("buffers")), hooks_(share(hooks)) {}

  NetworkModule::Output forward(const NetworkInput& input) const {
    const ParallelCall call;
    py::list images;
    for (const at::Tensor& image : input.images) images.append(wrap(image));
    const py::tuple result = hooks_->attr("forward")(wrap(input.values), images, wrap(input.state));
    return {unwrap(result[0], "a network's output"),
            result[1].is_none() ? at::Tensor() : unwrap(result[1], "a network's next state")};
  }

  void train(bool on) override {
    const py::gil_scoped_acquire lock;
    try {
      hooks_->attr("train")(on);
    } catch (py::error_already_set& error) {
      if (on) throw;
      error.discard_as_unraisable(*hooks_);  // A destructor turns training off.
    }
  }

 private:
  Shared hooks_;
};

/// What harl takes a module in.
template <class Module>
struct Holder {
  const std::shared_ptr<Module>& ptr() const { return module; }

  std::shared_ptr<Module> module;
};

NetworkModule make_network(const py::object& factory, const NetworkSetup& setup) {
  const Json known = {{"role", setup.role == NetworkRole::kActor ? "actor" : "critic"},
                      {"inputs", setup.input.width()},
                      {"observation", space_json(setup.input.observation)},
                      {"observation_widths", setup.observation_widths}};
  const py::gil_scoped_acquire lock;
  const py::object hooks = factory(setup.config, json_text(known));
  return {Holder{std::make_shared<PythonNetwork>(hooks)}, hooks.attr("state_width").cast<int>()};
}

void register_network(const std::string& name, const std::string& help, const std::string& code,
                      const std::string& defaults, const py::object& factory) {
  const Shared kept = share(factory);
  in_harl([&] {
    const OptionGroups options = declare_options("algo_args.model", parse_json(defaults, "options"),
                                                 options_of_other_parts(NetworkKind::kKind, name));
    const auto make = [kept, options](const NetworkSetup& setup) {
      note_as_read(setup.config, options);
      return make_network(*kept, setup);
    };
    register_part(NetworkKind{name, help, make, options},
                  {.options = option_names(options), .code = code});
  });
}

}  // namespace

void add_parameters(Borrowed<OwnModules>& modules, const std::string& name, const py::list& named,
                    double learning_rate) {
  const Holder holder{std::make_shared<Mirror>(named, py::list())};
  modules.use([&](OwnModules& own) {
    own.add(name, holder);
    own.add_optimizer(name, holder.module->parameters(), learning_rate);
  });
}

void bind_networks(py::module_& module) { module.def("register_network", register_network); }

}  // namespace harl::bindings
