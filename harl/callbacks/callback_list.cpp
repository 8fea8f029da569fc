#include "harl/callbacks/callback_list.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "harl/callbacks/collected_batch.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/users_code.hpp"

namespace harl {
namespace {

OptionGroup options("algo_args.train", Applies::kToTheRun);
const Option<Json> kCallbacks(
    options, "callbacks", {"[]"},
    R"(The callbacks to call, in order, as ["curiosity"]; plugins register them. On the command )"
    "line, also --callbacks a,b.");

/// Streams of Purpose::kWeights begin with 0 for actors and 1 for critics.
constexpr uint64_t kCallbackWeights = 2;

std::vector<std::string> names_in(const Json& value) {
  std::vector<std::string> names;
  for (const Json& item : value) {
    if (!item.is_string() || value.is_object()) {
      throw ConfigError(text("{} is {}; it must be a list of names", kCallbacks.path(),
                             in_quotes(json_text(value))));
    }
    const std::string name(trimmed(item.get<std::string>()));
    if (!name.empty()) names.push_back(name);
  }
  return names;
}

const CallbackKind& find_callback(const std::string& name) {
  if (Registry<CallbackKind>::entries().empty()) {
    throw ConfigError(
        text("unknown callback {}; load the plugin that has it with --plugin", in_quotes(name)));
  }
  return Registry<CallbackKind>::find(name);
}

}  // namespace

CallbackList::CallbackList(const Config& config, const Roster& roster, Compute& compute,
                           uint64_t seed)
    : roster_(roster), compute_(compute) {
  for (const std::string& name : names_in(config[kCallbacks])) {
    const CallbackKind& kind = find_callback(name);
    if (std::ranges::count(callbacks_, kind.name, &Entry::name) > 0) {
      throw ConfigError(text("{} names {} twice", kCallbacks.path(), kind.name));
    }
    seed_torch(RandomStream(seed, Purpose::kWeights, kCallbackWeights, callbacks_.size()).bits());
    callbacks_.push_back({kind.name, call_users_code("callback", kind.name, [&] {
                            return kind.make({config, roster.task(), roster, compute, kind.name});
                          })});
    callbacks_.back().callback->modules().check();
  }
}

Metrics CallbackList::on_batch(Rollout& rollout, const RunProgress& progress) {
  Metrics metrics;
  for (const Entry& entry : callbacks_) {
    CollectedBatch batch(roster_, rollout, at::Device(compute_.device));
    entry.callback->modules().lr_decay({progress.updates + 1, progress.total_updates});
    append_metrics(metrics, entry.name + "/", call_users_code("callback", entry.name, [&] {
                     return entry.callback->on_batch(batch, progress);
                   }));
    batch.hand_back("the callback " + entry.name);
  }
  return metrics;
}

Metrics CallbackList::on_update(const Metrics& metrics, const RunProgress& progress) {
  Metrics more;
  for (const Entry& entry : callbacks_) {
    append_metrics(more, entry.name + "/", call_users_code("callback", entry.name, [&] {
                     return entry.callback->on_update(metrics, progress);
                   }));
  }
  return more;
}

void CallbackList::on_evaluation(const Metrics& metrics, const RunProgress& progress) {
  for (Entry& entry : callbacks_) {
    const bool stops = call_users_code("callback", entry.name, [&] {
                         return entry.callback->on_evaluation(metrics, progress);
                       }) == Callback::Verdict::kStop;
    if (compute_.ranks.sum(stops ? 1 : 0) > 0) entry.stopped_total = progress.total_updates;
  }
}

std::optional<std::string> CallbackList::stopped_by(int64_t total_updates) const {
  const auto found = std::ranges::find(callbacks_, total_updates, &Entry::stopped_total);
  return found == callbacks_.end() ? std::nullopt : std::optional(found->name);
}

void CallbackList::serialize(const Archive& archive) {
  for (Entry& entry : callbacks_) {
    const Archive own = archive.scope(entry.name);
    own.field("stopped_total", entry.stopped_total);
    entry.callback->modules().serialize(own);
    entry.callback->serialize(own.scope("own"));
  }
}

OptionGroups network_and_callback_options() {
  OptionGroups groups;
  const auto add = [&](const auto& entries) {
    for (const auto& entry : entries) std::ranges::copy(entry.options, std::back_inserter(groups));
  };
  add(Registry<NetworkKind>::entries());
  add(Registry<CallbackKind>::entries());
  return groups;
}

}  // namespace harl
