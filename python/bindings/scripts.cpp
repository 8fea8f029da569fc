// A Python function as a script.
#include "harl/agents/scripts.hpp"

#include "python/bindings/arrays.hpp"
#include "python/bindings/parts.hpp"
#include "python/bindings/specs.hpp"

namespace harl::bindings {
namespace {

ScriptFunction make_script(const py::object& factory, const AgentSpec& agent) {
  const py::gil_scoped_acquire lock;
  return [script = share(factory(json_text(agent_json(agent))))](const ScriptInput& input,
                                                                 std::span<float> action) {
    const ParallelCall call;
    const py::tuple result =
        (*script)(to_array(input.observation), to_array(input.pixels),
                  to_array(input.available_actions), input.step, RandomStream(input.random).bits());
    // The agents share the stream, so a script that has drawn nothing leaves it as it was.
    if (result[1].cast<bool>()) input.random.bits();
    const Array<float> chosen = py::object(result[0]);
    if (chosen.size() != std::ssize(action)) throw std::logic_error("an action has another width");
    std::copy_n(chosen.data(), action.size(), action.begin());
  };
}

void register_script(const std::string& name, const std::string& help, const std::string& code,
                     const py::object& factory) {
  const auto make = [kept = share(factory)](const AgentSpec& agent) {
    return make_script(*kept, agent);
  };
  in_harl([&] { register_part(Script{name, help, make}, {.code = code}); });
}

}  // namespace

void bind_scripts(py::module_& module) { module.def("register_script", register_script); }

}  // namespace harl::bindings
