#include "runners/setup/approved_code.hpp"

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include <nlohmann/json.hpp>

#include "harl/core/system/files.hpp"
#include "runners/storage/sha256.hpp"

namespace harl {
namespace {

namespace fs = std::filesystem;

/// Empty for a user without a home, since a relative folder could be a stranger's.
fs::path approvals_folder() {
  const char* chosen = std::getenv("XDG_STATE_HOME");
  const fs::path state =
      chosen != nullptr && *chosen == '/' ? chosen : expand_home("~/.local/state");
  return state.is_absolute() ? state / "harl" / "approved_code" : fs::path();
}

/// The place and content of each file that the name can mean. Python looks for a module in the
/// current folder too.
Json files_meant_by(const std::string& name) {
  const std::string place = name.substr(0, name.rfind(':'));
  const std::string package = place.substr(0, place.find('.'));
  std::string module = place;
  std::ranges::replace(module, '.', '/');
  Json files = Json::array();
  for (const std::string& file :
       {name, place, package, package + ".py", package + "/__init__.py", module + ".py"}) {
    std::error_code missing;
    const fs::path found = fs::canonical(expand_home(file), missing);
    if (missing) continue;
    files.push_back(found.string());
    if (fs::is_regular_file(found, missing)) files.push_back(sha256(read_file(found)));
  }
  return files;
}

}  // namespace

CodeIdentity::CodeIdentity(const std::vector<std::string>& names, const Json& arguments) {
  Json whole = Json::array({arguments});
  for (const std::string& name : names) {
    whole.push_back(name);
    whole.push_back(files_meant_by(name));
  }
  const std::vector<uint8_t> bytes = Json::to_cbor(whole);  // It takes paths that are not UTF-8.
  digest_ = sha256(std::string(bytes.begin(), bytes.end()));
}

bool CodeIdentity::is_approved() const {
  std::error_code unreadable;
  return !approvals_folder().empty() && fs::exists(approvals_folder() / digest_, unreadable);
}

void CodeIdentity::approve() const {
  std::error_code unwritable;
  fs::create_directories(approvals_folder(), unwritable);
  if (!unwritable) std::ofstream(approvals_folder() / digest_).close();
}

}  // namespace harl
