#include "runners/sweep/sweep_file.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include <nlohmann/json.hpp>

#include "harl/core/config/yaml.hpp"
#include "harl/core/system/files.hpp"
#include "harl/core/util/errors.hpp"
#include "runners/setup/run_options.hpp"
#include "runners/sweep/names.hpp"
#include "runners/sweep/search_space.hpp"

namespace harl::sweep {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kBlockKeys = "tasks algos seeds settings grid random";
constexpr std::string_view kAlgoMark = "{algo}";

void append(Settings& settings, const Settings& more) {
  settings.insert(settings.end(), more.begin(), more.end());
}

const Setting* last_setting(const Settings& settings, const OptionBase& option) {
  const Setting* found = nullptr;
  for (const Setting& setting : settings) {
    if (setting.names(option)) found = &setting;
  }
  return found;
}

std::string with_algo(std::string pattern, const std::string& algo) {
  for (size_t at = 0; (at = pattern.find(kAlgoMark, at)) != std::string::npos; at += algo.size()) {
    pattern.replace(at, kAlgoMark.size(), algo);
  }
  return pattern;
}

struct Task {
  std::string name;
  /// Paths, which may have "{algo}".
  std::vector<std::string> configs;
  Settings settings;
  bool is_named = false;
};

/// "spread/{algo}.json", "spread/happo.json" and "spread.json" all give "spread".
std::string name_of_config(const fs::path& config) {
  const std::string stem = config.stem();
  const bool says_nothing =
      stem == kAlgoMark || stem == "config" || find_name(stem, Registry<Algorithm>::names());
  const std::string folder = config.parent_path().filename();
  return with_algo(says_nothing && !folder.empty() && folder[0] != '.' ? folder : stem, "task");
}

Task read_task(const Field& field) {
  if (field.json().is_string()) return {name_of_config(field.word()), {field.word()}, {}};
  if (!field.json().is_object()) field.must_be("a config's path, or an object of options");
  Task task{.settings = field.settings()};
  std::erase_if(task.settings, [](const Setting& own) {
    return is_key(own.key, "name") || is_key(own.key, "config");
  });
  if (const auto config = field.find("config")) {
    for (const Field& path : config->one_or_more()) task.configs.push_back(path.word());
  }
  if (const auto name = field.find_word("name")) {
    task.name = *name;
    task.is_named = true;
  } else if (task.configs.empty()) {
    task.name = task.settings.empty() ? "default" : label_of(task.settings);
  } else {
    task.name = name_of_config(task.configs.back());
  }
  return task;
}

std::vector<int64_t> read_seeds(const Field& field) {
  std::vector<int64_t> seeds;
  if (field.json().is_array()) {
    for (const Field& seed : field.elements()) seeds.push_back(seed.integer(0, kLargestInteger));
  } else {
    seeds.resize(field.integer(1, kMostJobs));
    std::iota(seeds.begin(), seeds.end(), 1);
  }
  return seeds;
}

Objective read_objective(const Field& field) {
  Objective objective;
  std::optional<Field> name = field;
  if (field.json().is_object()) {
    field.allow_keys("figure minimize last");
    name = field.find("figure");
    if (const auto minimize = field.find("minimize")) objective.minimize = minimize->boolean();
    if (const auto last = field.find("last")) objective.last = last->integer(1, 1'000'000);
  }
  if (name) {
    // What follows a metric's section may be an agent's name, whose letter case counts.
    const std::string written(trimmed(name->word()));
    const size_t slash = std::min(written.find('/'), written.size());
    objective.name = lower_case(written.substr(0, slash)) + written.substr(slash);
  }
  if (objective.name == "seconds_to_stop_return") {
    objective.kind = Objective::Kind::kSecondsToStopReturn;
  } else if (objective.name == "steps_to_stop_return") {
    objective.kind = Objective::Kind::kStepsToStopReturn;
  } else if (objective.name != "return" && objective.name.find('/') == std::string::npos) {
    name->must_be(
        "return, seconds_to_stop_return, steps_to_stop_return, or a logged figure such as "
        "eval/win_rate");
  }
  objective.minimize = objective.minimize || objective.is_cost();
  return objective;
}

Halving read_halving(const Field& field) {
  field.allow_keys("at at_seconds keep");
  Halving halving{.in_seconds = field.find("at_seconds").has_value()};
  if (field.find("at").has_value() == halving.in_seconds) {
    field.must_be(R"(an object with either at or at_seconds, as {"at": [0.25, 0.5]})");
  }
  const Field rungs = field.find(halving.in_seconds ? "at_seconds" : "at")->as_list();
  for (const Field& rung : rungs.one_or_more()) {
    const double earlier = halving.rungs.empty() ? 0 : halving.rungs.back();
    if (rung.number() <= earlier || (!halving.in_seconds && rung.number() >= 1)) {
      rungs.must_be(halving.in_seconds ? "rising times above 0"
                                       : "rising fractions of num_env_steps, between 0 and 1");
    }
    halving.rungs.push_back(rung.number());
  }
  if (const auto keep = field.find("keep")) {
    halving.keep = keep->number();
    if (halving.keep <= 0 || halving.keep >= 1) keep->must_be("a share between 0 and 1");
  }
  return halving;
}

void refuse_seed_and_algo(const Settings& settings) {
  for (const Setting& setting : settings) {
    const bool is_seed = setting.names(run::kSeed);
    if (!is_seed && !setting.names(run::kAlgo)) continue;
    throw ConfigError(text("{}: {} belongs in the list `{}`", setting.origin, setting.key,
                           is_seed ? "seeds" : "algos"));
  }
}

/// Otherwise jobs with different names would train the same thing.
void refuse_overriding(const Settings& swept, const Settings& later) {
  for (const Setting& first : swept) {
    for (const Setting& second : later) {
      const std::string a = "." + lower_case(first.key);
      const std::string b = "." + lower_case(second.key);
      const bool one_is_a_teams = a.starts_with(".teams.") != b.starts_with(".teams.");
      if (&first == &second || one_is_a_teams || !(a.ends_with(b) || b.ends_with(a))) continue;
      throw ConfigError(text("{} sweeps {}, so {} cannot set it too", first.origin,
                             in_quotes(first.key), second.origin));
    }
  }
}

bool same_settings(const Settings& a, const Settings& b) {
  return std::ranges::equal(a, b, [](const Setting& first, const Setting& second) {
    return equal_ignoring_case(first.key, second.key) &&
           (*first.value == *second.value || meaning_of(first) == meaning_of(second));
  });
}

/// Turns blocks into variants. A block takes from the top of the file what it does not give.
class Expander {
 public:
  Expander(fs::path folder, Field top, Settings typed)
      : folder_(std::move(folder)), top_(std::move(top)), typed_(std::move(typed)) {}

  void add_block(const Field& block) {
    const auto inherited = [&](const std::string& key) {
      return block.find(key) ? block.find(key) : top_.find(key);
    };
    const std::optional<Field> tasks = inherited("tasks");
    if (!tasks) throw ConfigError(text("{}: tasks is missing", block.place()));
    const std::vector<Settings> points = search_points(inherited("grid"), inherited("random"));
    const Settings fixed = fixed_settings(block);
    refuse_seed_and_algo(fixed);
    refuse_seed_and_algo(points[0]);
    refuse_overriding(points[0], points[0]);
    refuse_overriding(points[0], typed_);
    const std::vector<int64_t> seeds = seeds_of(inherited("seeds"));
    const std::string name = block.find_word("name").value_or("");

    for (const Field& field : tasks->one_or_more()) {
      const Task task = read_task(field);
      for (const std::string& algo : algos_of(inherited("algos"))) {
        const Variant base = base_variant(task, algo, field);
        for (const Settings& point : points) {
          Variant variant = base;
          const std::string label =
              name + (name.empty() || point.empty() ? "" : ",") + label_of(point);
          variant.setting_label = label.empty() ? "default" : label;
          variant.setting = safe_name(variant.setting_label);
          variant.swept = point;
          append(variant.settings, with_plugins_found(fixed));
          append(variant.settings, with_plugins_found(point));
          append(variant.settings, typed_);
          add(std::move(variant), seeds);
        }
      }
    }
  }

  std::vector<Variant> take() { return std::move(variants_); }

 private:
  /// As in a config, a plugin's path is relative to the file that names it.
  Settings with_plugins_found(Settings settings) const {
    for (Setting& setting : settings) {
      if (!equal_ignoring_case(setting.key, "plugin")) continue;
      Json files = *setting.value;
      for (Json& file : files) {  // A single value iterates over itself.
        if (!file.is_string() || file.get_ref<const std::string&>().empty()) continue;
        file = (folder_ / expand_home(file.get<std::string>())).string();
      }
      setting.value = std::make_shared<const Json>(files);
    }
    return settings;
  }

  Settings fixed_settings(const Field& block) const {
    Settings fixed;
    if (const auto common = top_.find("settings")) fixed = common->settings();
    const std::optional<Field> own = block.find("settings");
    if (own && &block.json() != &top_.json()) append(fixed, own->settings());
    return fixed;
  }

  std::vector<int64_t> seeds_of(const std::optional<Field>& listed) const {
    if (const Setting* seed = last_setting(typed_, run::kSeed)) {
      return {run::kSeed.accept(*seed->value).get<int64_t>()};
    }
    return listed ? read_seeds(listed->as_list()) : std::vector<int64_t>{1};
  }

  /// An empty name stands for the task's own algorithm.
  std::vector<std::string> algos_of(const std::optional<Field>& listed) const {
    if (const Setting* algo = last_setting(typed_, run::kAlgo)) {
      return {lower_case(trimmed(algo->value->get<std::string>()))};
    }
    if (!listed) return {""};
    std::vector<std::string> algos;
    for (const Field& algo : listed->as_list().one_or_more()) algos.push_back(algo.name());
    return algos;
  }

  Variant base_variant(const Task& task, const std::string& algo, const Field& field) const {
    std::vector<fs::path> files;
    files.reserve(task.configs.size());
    for (const std::string& config : task.configs) {
      if (algo.empty() && config.find(kAlgoMark) != std::string::npos) {
        throw ConfigError(text("{} has {}, but algos is missing", field.place(), kAlgoMark));
      }
      files.push_back(folder_ / expand_home(with_algo(config, algo)));
    }
    Variant variant{
        .task = safe_name(task.name), .task_label = task.name, .task_is_named = task.is_named};
    try {
      if (!files.empty()) variant.settings = read_config_files(files);
    } catch (const ConfigError& error) {
      variant.fault = error.what();
    }
    append(variant.settings, with_plugins_found(task.settings));
    if (!algo.empty())
      variant.settings.push_back(Setting::written(run::kAlgo.path(), algo, "algos"));
    const Setting* chosen = last_setting(variant.settings, run::kAlgo);
    const Json& name = chosen ? *chosen->value : run::kAlgo.default_value();
    const std::string written = name.is_string() ? name.get<std::string>() : "unknown";
    variant.algo = safe_name(lower_case(trimmed(written)));
    return variant;
  }

  /// A variant that comes twice is one, with the seeds of both.
  void add(Variant variant, const std::vector<int64_t>& seeds) {
    const auto [place, is_new] = places_.emplace(variant.name(), variants_.size());
    if (is_new) {
      variants_.push_back(std::move(variant));
    } else if (!same_settings(variants_[place->second].settings, variant.settings)) {
      throw ConfigError(
          text("{}: two different settings would both be {}; give their tasks or blocks a `name`",
               top_.place(), place->first));
    }
    std::vector<int64_t>& own = variants_[place->second].seeds;
    for (const int64_t seed : seeds) {
      if (std::ranges::find(own, seed) != own.end()) continue;
      own.push_back(seed);
      if (++jobs_ <= kMostJobs) continue;
      throw ConfigError(text("{} makes more than {} jobs", top_.place(), kMostJobs));
    }
  }

  fs::path folder_;
  Field top_;
  Settings typed_;
  std::vector<Variant> variants_;
  std::map<std::string, size_t> places_;
  size_t jobs_ = 0;
};

}  // namespace

Sweep read_sweep(const fs::path& file, const Settings& typed) {
  const Json document = read_json_or_yaml(file);
  const Field top(document, in_quotes(file.string()));
  if (const auto version = top.find("format_version")) version->integer(1, kSweepVersion);
  top.allow_keys(text("{} blocks objective halving format_version", kBlockKeys));

  Sweep sweep{.name = safe_name(file.stem().string())};
  if (const auto objective = top.find("objective")) sweep.objective = read_objective(*objective);
  if (const auto halving = top.find("halving")) sweep.halving = read_halving(*halving);
  Expander expander(expand_home(file).parent_path(), top, typed);
  if (const auto blocks = top.find("blocks")) {
    for (const Field& block : blocks->one_or_more()) {
      block.allow_keys(text("name {}", kBlockKeys));
      expander.add_block(block);
    }
  } else {
    expander.add_block(top);
  }
  sweep.variants = expander.take();
  return sweep;
}

}  // namespace harl::sweep
