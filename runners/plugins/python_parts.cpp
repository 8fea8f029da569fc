#include "runners/plugins/python_parts.hpp"

#include <algorithm>
#include <set>

#include <nlohmann/json.hpp>

#include "harl/core/config/config.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/function_ref.hpp"
#include "harl/core/util/text.hpp"
#include "runners/logging/console.hpp"

namespace harl {
namespace {

using Names = std::vector<std::string>;

OptionGroup options("", Applies::kToTheRun);
const Option<Json> kPythonParts(
    options, "python_parts", {"[]"},
    "Written by a run: what it uses that a Python program has defined. It holds no code.");

std::vector<PythonPart>& declared() {
  static std::vector<PythonPart> all;
  return all;
}

/// The options that can choose it.
Names keys_of(const PythonPart& part) {
  if (part.kind == "algorithm") return {"algo"};
  if (part.kind == "network") return {"actor_network", "critic_network"};
  return {part.kind == "callback" ? "callbacks" : "scripted"};
}

std::string bare_name(const Setting& setting) { return split(setting.key, '.').back(); }

bool is_name(const Json& value, const std::string& name) {
  return value.is_string() && equal_ignoring_case(trimmed(value.get<std::string>()), name);
}

/// Whether the value of one of the keys, at any depth, is or holds the name.
bool chooses(const Json& document, const Names& keys, const std::string& name) {
  if (!document.is_object()) return false;
  for (const auto& [key, value] : document.items()) {
    const auto is_it = [&](const Json& item) { return is_name(item, name); };
    // A single value iterates over itself.
    if (find_name(key, keys) && std::ranges::any_of(value, is_it)) return true;
    if (chooses(value, keys, name)) return true;
  }
  return false;
}

bool chooses(const Settings& settings, const Names& keys, const std::string& name) {
  return std::ranges::any_of(settings, [&](const Setting& setting) {
    return chooses(Json{{bare_name(setting), *setting.value}}, keys, name);
  });
}

/// Gets an option's bare name and may change its value. Returns whether to keep the option.
using Edit = FunctionRef<bool(const std::string&, Json&)>;

/// Options stand at any depth, since teams and agents have their own. `holder` is the document's
/// own key. The environment's options are left alone, as no part has one.
void edit_options(Json& document, Edit edit, const std::string& holder = "") {
  if (!document.is_object()) return;
  const Names of_sections = {"algo_args", "teams", "agent_options", "frozen"};
  const bool has_sections = find_name(holder, of_sections).has_value();
  Json edited = Json::object();
  for (const auto& [key, value] : document.items()) {
    if (has_sections || key == "main_args" || find_name(key, of_sections)) {
      edit_options(value, edit, has_sections ? "" : key);
    } else if (!edit(key, value)) {
      continue;
    }
    edited[key] = value;
  }
  document = edited;
}

void edit_options(Settings& settings, Edit edit) {
  Settings kept;
  for (Setting setting : settings) {
    Json value = *setting.value;
    if (!setting.from_command_line && !setting.key.starts_with("env_args.")) {
      Json alone = {{bare_name(setting), value}};
      edit_options(alone, edit);
      if (alone.empty()) continue;
      value = alone.front();
    }
    setting.value = std::make_shared<const Json>(value);
    kept.push_back(setting);
  }
  settings = kept;
}

template <class Document>
void drop_options(Document& document, const PythonPart& part) {
  edit_options(document,
               [&](const std::string& key, Json&) { return !find_name(key, part.options); });
}

Json as_json(const PythonPart& part) {
  Json entry = {
      {"kind", part.kind}, {"name", part.name}, {"options", part.options}, {"code", part.code}};
  if (!part.like.empty()) entry["like"] = part.like;
  return entry;
}

std::vector<PythonPart> listed_parts(const Settings& settings) {
  std::vector<PythonPart> parts;
  try {
    for (const Json& entry : Config::of_some({&options}, settings)[kPythonParts]) {
      parts.push_back({entry.at("kind"), entry.at("name"), entry.value("like", ""),
                       entry.at("options"), entry.at("code")});
    }
  } catch (const Json::exception&) {
    throw ConfigError("python_parts is not as a run writes it; take it out of the config");
  }
  return parts;
}

std::vector<PythonPart> missing_parts(const Settings& settings) {
  std::vector<PythonPart> parts = listed_parts(settings);
  std::erase_if(
      parts, [](const PythonPart& part) { return python_part(part.kind, part.name).has_value(); });
  return parts;
}

}  // namespace

void declare_python_part(PythonPart part) {
  if (const auto earlier = python_part(part.kind, part.name); earlier && !part.like.empty()) {
    // A run that has begun with the earlier algorithm still saves that one's options.
    for (const std::string& name : earlier->options) {
      if (!find_name(name, part.options)) part.options.push_back(name);
    }
  }
  std::erase_if(declared(), [&](const PythonPart& other) {
    return other.kind == part.kind && equal_ignoring_case(other.name, part.name);
  });
  declared().push_back(std::move(part));
}

std::optional<PythonPart> python_part(std::string_view kind, std::string_view name) {
  for (const PythonPart& part : declared()) {
    if (part.kind == kind && equal_ignoring_case(part.name, name)) return part;
  }
  return std::nullopt;
}

void note_python_parts(Json& config) {
  config.erase(kPythonParts.name());
  Json used = Json::array();
  PythonPart unused;
  Names needed;
  for (const PythonPart& part : declared()) {
    const bool is_used = chooses(config, keys_of(part), part.name);
    if (is_used) used.push_back(as_json(part));
    // The options of networks and callbacks are listed in every run of the process.
    if (!is_used && part.kind == "algorithm") continue;
    std::ranges::copy(part.options, std::back_inserter(is_used ? needed : unused.options));
  }
  for (const std::string& name : needed) std::erase(unused.options, name);
  if (!unused.options.empty()) drop_options(config, unused);
  // The order of defining them must not matter.
  std::ranges::sort(used.get_ref<Json::array_t&>(), {}, [](const Json& one) { return one.dump(); });
  if (!used.empty()) config[kPythonParts.name()] = used;
}

void warn_of_changed_parts(const Settings& settings) {
  static std::set<std::string> told;
  for (const PythonPart& saved : listed_parts(settings)) {
    const std::optional<PythonPart> present = python_part(saved.kind, saved.name);
    if (!present || present->code == saved.code) continue;
    if (!told.insert(saved.name + saved.code + present->code).second) continue;
    log_warning(text("the code of the {} {} has changed since the run was trained with it",
                     saved.kind, in_quotes(saved.name)));
  }
}

Settings with_python_parts(Settings settings) {
  warn_of_changed_parts(settings);
  for (PythonPart part : missing_parts(settings)) {
    Names kept_keys = keys_of(part);
    for (const Setting& setting : settings) {
      if (setting.from_command_line) std::erase(kept_keys, bare_name(setting));
    }
    if (!chooses(settings, kept_keys, part.name)) {
      // The config's own choice would be checked, although a later one overrides it.
      edit_options(settings, [&](const std::string& key, const Json& value) {
        return !chooses(Json{{key, value}}, keys_of(part), part.name);
      });
      // Another part that it uses may share an option.
      for (const PythonPart& other : listed_parts(settings)) {
        if (!python_part(other.kind, other.name)) continue;
        for (const std::string& name : other.options) std::erase(part.options, name);
      }
      drop_options(settings, part);
      continue;
    }
    throw ConfigError(
        text("the run uses the {} {}, which is written in Python, and a run folder holds no code; "
             "run its definition first, or give pyharl's `harl` its file as --plugin FILE.py",
             part.kind, in_quotes(part.name)));
  }
  std::erase_if(settings, [](const Setting& setting) { return setting.names(kPythonParts); });
  return settings;
}

Settings without_missing_learners(Settings settings) {
  for (const PythonPart& part : missing_parts(settings)) {
    edit_options(settings, [&](const std::string& key, Json& value) {
      if (!find_name(key, keys_of(part))) return true;
      if (key == "callbacks") value = Json::array();
      if (key == "algo" && is_name(value, part.name)) value = part.like;
      if (key == "critic_network" && is_name(value, part.name)) value = "standard";
      return true;
    });
  }
  return settings;
}

}  // namespace harl
