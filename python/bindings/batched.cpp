// The environments of Python callables. A batched one steps all its copies in one call, in this
// process: each copy announces its step or reset, and the first to need the result makes the call.
// pyharl/_batches.py is the other half.
#include <pybind11/stl.h>

#include "envs/frame.hpp"
#include "envs/python/callables.hpp"
#include "envs/python/python_environment.hpp"
#include "envs/python/slot_environment.hpp"
#include "harl/core/util/text.hpp"
#include "python/bindings/arrays.hpp"
#include "python/bindings/bridge.hpp"

namespace harl::bindings {
namespace {

using python::SlotLayout;

/// In a list of seeds, a copy that is not reset.
constexpr int32_t kGoesOn = -1;

/// The learner is unharmed by what an environment raises, so the run can be saved.
template <class Call>
void call_environment(const Call& call) {
  const py::gil_scoped_acquire lock;
  try {
    call();
  } catch (const py::error_already_set& error) {
    std::throw_with_nested(
        EnvironmentFailure(text("the environment raised {}", split(error.what(), '\n')[0])));
  }
}

class Batch {
 public:
  Batch(const py::object& host, const SlotLayout& layout, int count, bool is_drawn)
      : slot_size_(layout.size), seeds_(count, kGoesOn), stepping_(count) {
    call_environment([&] {
      Array<uint8_t> memory({size_t{1} * count, slot_size_});
      std::fill_n(memory.mutable_data(), memory.size(), 0);
      bytes_ = reinterpret_cast<std::byte*>(memory.mutable_data());
      memory_ = share(memory);
      driver_ = share(host.attr("open")(memory, json_text(layout.to_json()), is_drawn));
    });
  }
  // NOLINTNEXTLINE(bugprone-exception-escape): taking Python's lock fails only without Python.
  ~Batch() {
    const py::gil_scoped_acquire lock;
    const py::error_scope pending;
    // It reports its own errors.
    const auto result =
        py::reinterpret_steal<py::object>(PyObject_CallMethod(driver_->ptr(), "close", nullptr));
    if (!result) PyErr_WriteUnraisable(driver_->ptr());
  }
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;

  std::byte* slot(int index) const { return bytes_ + index * slot_size_; }

  void announce_reset(int index, int32_t seed) {
    seeds_[index] = seed;
    resets_ = true;
  }
  void announce_step(int index) {
    stepping_[index] = 1;
    steps_ = true;
  }

  void reset() {
    if (!std::exchange(resets_, false)) return;
    call_environment([&] { driver_->attr("reset")(to_array(seeds_)); });
    std::ranges::fill(seeds_, kGoesOn);
  }
  void step() {
    if (!std::exchange(steps_, false)) return;
    const std::vector<uint8_t> stepping =
        std::exchange(stepping_, std::vector<uint8_t>(seeds_.size()));
    call_environment([&] { driver_->attr("step")(to_array(stepping)); });
  }

  void draw(int index, Frame& frame) const {
    call_environment([&] {
      const py::object drawn = driver_->attr("picture")(index);
      if (drawn.is_none()) return;
      const Array<uint8_t> pixels = drawn;
      frame.picture = {static_cast<int>(pixels.shape(1)), static_cast<int>(pixels.shape(0)),
                       to_vector(pixels)};
    });
  }

 private:
  size_t slot_size_;
  Shared memory_;
  std::byte* bytes_ = nullptr;
  Shared driver_;
  std::vector<int32_t> seeds_;
  std::vector<uint8_t> stepping_;
  bool resets_ = false;
  bool steps_ = false;
};

/// What the copies of one factory share.
struct Hosting {
  Hosting(Shared python_host, const Json& description)
      : host(std::move(python_host)), spec(python::read_spec(description)), layout(spec) {
    spec.steps_as_one_batch = true;
  }

  Shared host;
  TaskSpec spec;
  SlotLayout layout;
  /// The batch that copies are joining. It is opened when the first of them needs it.
  std::weak_ptr<std::optional<Batch>> forming;
};

/// One that joins no neighbours is a batch of its own.
class BatchedCopy : public python::SlotEnvironment {
 public:
  explicit BatchedCopy(std::shared_ptr<Hosting> hosting)
      : SlotEnvironment(hosting->layout), hosting_(std::move(hosting)) {}

  const TaskSpec& spec() const override { return hosting_->spec; }

  void join_neighbours(int index, int count) override {
    if (index == 0) hosting_->forming = batch_;
    batch_ = hosting_->forming.lock();
    index_ = index;
    count_ = count;
  }

  void begin_reset(const RandomStream& random) override {
    batch().announce_reset(index_, seed_from(random));
    is_announced_ = true;
  }
  void reset(RandomStream& random) override {
    if (!is_announced_) begin_reset(random);
    is_announced_ = false;
    batch().reset();
  }

  void begin_step(Actions actions) override {
    write_actions(actions);
    batch().announce_step(index_);
    is_announced_ = true;
  }
  void step(Actions actions, const Outcome& outcome, RandomStream& /*random*/) override {
    if (!is_announced_) begin_step(actions);
    is_announced_ = false;
    batch().step();
    read_outcome(outcome);
  }

  void prepare_to_draw() override { is_drawn_ = true; }
  void draw(Frame& frame) override { batch().draw(index_, frame); }

  /// The copies share one generator and are at different steps, so none can be played again.
  void serialize(const Archive& /*archive*/) override {}
  bool lost_episode() const override { return true; }

 protected:
  std::byte* slot_bytes() const override { return batch().slot(index_); }

 private:
  Batch& batch() const {
    if (!*batch_) batch_->emplace(*hosting_->host, layout_, count_, is_drawn_);
    return **batch_;
  }

  std::shared_ptr<Hosting> hosting_;
  std::shared_ptr<std::optional<Batch>> batch_ = std::make_shared<std::optional<Batch>>();
  int index_ = 0;
  int count_ = 1;
  bool is_drawn_ = false;
  bool is_announced_ = false;
};

/// `make_host` takes a config and the orders, and returns a `BatchHost`.
void provide_batched(const std::string& id, const py::object& make_host) {
  const auto configure = [kept = share(make_host)](const Config& config) -> EnvironmentFactory {
    const std::string orders = json_text(python::reading_orders(config));
    const py::gil_scoped_acquire lock;
    const py::object host = (*kept)(config, orders);
    const Json description = Json::parse(host.attr("describe")().cast<std::string>());
    return [hosting = std::make_shared<Hosting>(share(host), description)] {
      return std::make_unique<BatchedCopy>(hosting);
    };
  };
  in_harl([&] { python::provide_callable(id, configure); });
}

/// `arguments` are those of the source "pickled" in envs/python/sources.py.
void provide_pickled(const std::string& id, const std::string& arguments) {
  in_harl([&] {
    python::provide_callable(id, [arguments](const Config& config) {
      return python::host_in_workers(config, "pickled", Json::parse(arguments));
    });
  });
}

}  // namespace

void bind_batched(py::module_& module) {
  module.def("provide_batched", provide_batched);
  module.def("provide_pickled", provide_pickled);
}

}  // namespace harl::bindings
