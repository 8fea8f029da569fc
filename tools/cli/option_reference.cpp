#include "tools/cli/option_reference.hpp"

#include <algorithm>
#include <map>

#include "harl/algorithms/algorithm.hpp"
#include "runners/setup/experiment.hpp"

namespace harl::cli {
namespace {

struct Section {
  std::string title;
  std::vector<const OptionBase*> options;
};

void add(std::vector<Section>& sections, const std::string& title, const OptionGroup& group) {
  auto section = std::ranges::find(sections, title, &Section::title);
  if (section == sections.end()) section = sections.insert(section, {title});
  OptionGroups beside = run_option_groups(nullptr, nullptr);
  beside.push_back(&group);
  const std::vector<const OptionBase*> hidden = hidden_options(beside);
  for (const OptionBase* option : group.options()) {
    if (std::ranges::count(hidden, option) == 0) section->options.push_back(option);
  }
  std::ranges::sort(section->options, {}, &OptionBase::name);
}

/// Adds the groups that some entries of a registry list, under the names of those entries.
template <class Entry, class GroupsOf>
void add_listed(std::vector<Section>& sections, const GroupsOf& groups_of) {
  OptionGroups order;
  std::map<const OptionGroup*, std::vector<std::string>> users;
  for (const Entry& entry : Registry<Entry>::entries()) {
    for (const OptionGroup* group : groups_of(entry)) {
      if (!users.contains(group)) order.push_back(group);
      users[group].push_back(entry.name);
    }
  }
  for (const OptionGroup* group : order) {
    const bool all = users[group].size() == Registry<Entry>::entries().size();
    add(sections, group->section() + (all ? "" : " for " + join(users[group])), *group);
  }
}

std::vector<Section> sections() {
  std::vector<Section> all;
  for (const OptionGroup* group : run_option_groups(nullptr, nullptr)) {
    add(all, group->section().empty() ? "Top level" : group->section(), *group);
  }
  add_listed<Algorithm>(all, [](const Algorithm& algorithm) { return algorithm.actor.options; });
  add_listed<EnvironmentFamily>(all, environment_options);
  return all;
}

std::string in_cell(const std::string& words) { return join(split(words, '|'), "\\|"); }

}  // namespace

std::string option_reference() {
  std::vector<std::string> lines;
  for (const Section& section : sections()) {
    lines.push_back((lines.empty() ? "" : "\n") + section.title);
    for (const OptionBase* option : section.options) {
      lines.push_back(text("  --{} {}  ({})\n      {}", option->name(),
                           json_text(option->default_value()), option->describe_allowed(),
                           option->help()));
    }
  }
  return join(lines, "\n");
}

std::string option_page() {
  std::string page =
      "# Options\n\nThis page is the output of `harl list options --markdown`. "
      "[Configs](configs.md) says how to set an option.\n";
  for (const Algorithm& algorithm : Registry<Algorithm>::entries()) {
    if (algorithm.defaults == "{}") continue;
    page += text("\n`{}` has defaults of its own: `{}`.\n", algorithm.name, algorithm.defaults);
  }
  for (const Section& section : sections()) {
    page += text("\n## {}\n\n| Key | Default | Allowed | Meaning |\n| --- | --- | --- | --- |\n",
                 section.title);
    for (const OptionBase* option : section.options) {
      page += text("| `{}` | `{}` | {} | {} |\n", option->name(),
                   in_cell(json_text(option->default_value())), in_cell(option->describe_allowed()),
                   in_cell(option->help()));
    }
  }
  page.pop_back();
  return page;
}

}  // namespace harl::cli
