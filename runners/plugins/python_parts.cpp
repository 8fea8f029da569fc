#include "runners/plugins/python_parts.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "harl/core/config/config.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/function_ref.hpp"
#include "harl/core/util/text.hpp"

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
  Json entry = {{"kind", part.kind}, {"name", part.name}, {"options", part.options}};
  if (!part.like.empty()) entry["like"] = part.like;
  return entry;
}

std::vector<PythonPart> missing_parts(const Settings& settings) {
  std::vector<PythonPart> missing;
  try {
    for (const Json& entry : Config::of_some({&options}, settings)[kPythonParts]) {
      const PythonPart part{entry.at("kind"), entry.at("name"), entry.value("like", ""),
                            entry.at("options")};
      if (!python_part(part.kind, part.name)) missing.push_back(part);
    }
  } catch (const Json::exception&) {
    throw ConfigError("python_parts is not as a run writes it; take it out of the config");
  }
  return missing;
}

}  // namespace

void declare_python_part(PythonPart part) {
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
  for (const PythonPart& part : declared()) {
    if (chooses(config, keys_of(part), part.name)) {
      used.push_back(as_json(part));
    } else if (part.kind == "network" || part.kind == "callback") {
      drop_options(config, part);  // These are listed in every run of the process.
    }
  }
  std::sort(used.begin(), used.end());  // The order of defining them must not matter.
  if (!used.empty()) config[kPythonParts.name()] = used;
}

Settings with_python_parts(Settings settings) {
  for (const PythonPart& part : missing_parts(settings)) {
    Names kept_keys = keys_of(part);
    for (const Setting& setting : settings) {
      if (setting.from_command_line) std::erase(kept_keys, bare_name(setting));
    }
    if (!chooses(settings, kept_keys, part.name)) {
      // The config's own choice would be checked, although a later one overrides it.
      edit_options(settings, [&](const std::string& key, const Json& value) {
        return !chooses(Json{{key, value}}, keys_of(part), part.name);
      });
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
