#include "runners/setup/program_options.hpp"

#include <nlohmann/json.hpp>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

namespace harl {

Settings program_settings(const std::filesystem::path& config, const Json& options) {
  Settings settings = config.empty() ? Settings() : read_settings(config);
  if (options.is_null()) return settings;
  if (!options.is_object()) {
    throw ConfigError(text(R"(options must be a JSON object, as {{{{"lr", 0.001}}}}, not {})",
                           in_quotes(json_text(options))));
  }
  for (Setting setting : settings_from_json(options, "the options")) {
    setting.key_is_whole_path = false;
    setting.from_command_line = true;
    settings.push_back(std::move(setting));
  }
  return settings;
}

}  // namespace harl
