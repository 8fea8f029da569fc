#include "envs/mujoco/model.hpp"

#include <array>
#include <cmath>
#include <cstdlib>
#include <mutex>

#include "harl/core/system/installation.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

namespace harl::mujoco {
namespace {

/// A model's description, which can be edited before it is compiled.
using Spec = std::unique_ptr<mjSpec, void (*)(mjSpec*)>;

std::string on_one_line(const char* message) { return join(split(trimmed(message), '\n'), " "); }

/// MuJoCo's own handler prints, appends to MUJOCO_LOG.TXT, and exits on an error. A handler must
/// not return from an error. Warnings can be dropped here because mjData counts them too.
void handle_message(const mjLogMessage* message) {
  if (message->level != mjLOG_ERROR) return;
  throw RunError(text("MuJoCo failed: {}", on_one_line(message->subject)));
}

[[noreturn]] void refuse_model(const std::string& path, const char* reason) {
  throw ConfigError(text("MuJoCo cannot load {}: {}", path, on_one_line(reason)));
}

Spec parse(const std::string& path) {
  std::array<char, 1000> error{};
  Spec spec(mj_parseXML(path.c_str(), nullptr, error.data(), error.size()), mj_deleteSpec);
  if (!spec) refuse_model(path, error.data());
  return spec;
}

std::shared_ptr<mjModel> compile(mjSpec& spec, const std::string& path) {
  mjModel* model = mj_compile(&spec, nullptr);
  if (model == nullptr) refuse_model(path, mjs_getError(&spec));
  return {model, mj_deleteModel};
}

void turn_capsules_into_cylinders(mjSpec& spec) {
  for (mjsElement* element = mjs_firstElement(&spec, mjOBJ_GEOM); element != nullptr;
       element = mjs_nextElement(&spec, element)) {
    mjsGeom& geom = *mjs_asGeom(element);
    if (geom.type != mjGEOM_CAPSULE) continue;
    geom.type = mjGEOM_CYLINDER;
    const double extension = geom.size[0] / 2;
    // A file gives either the two ends of the axis, or half its length.
    if (std::isnan(geom.fromto[0])) {
      geom.size[1] += extension;
      continue;
    }
    double* from = &geom.fromto[0];
    double* to = &geom.fromto[3];
    std::array<double, 3> axis{};
    mju_sub3(axis.data(), to, from);
    mju_normalize3(axis.data());
    mju_addToScl3(from, axis.data(), -extension);
    mju_addToScl3(to, axis.data(), extension);
  }
}

/// `donor` has the same bodies as `spec`, which must have been compiled once to number them.
void take_inertias(mjSpec& spec, const mjModel& donor) {
  spec.compiler.inertiafromgeom = mjINERTIAFROMGEOM_FALSE;
  for (mjsElement* element = mjs_firstElement(&spec, mjOBJ_BODY); element != nullptr;
       element = mjs_nextElement(&spec, element)) {
    const mjtSize id = mjs_getId(element);
    mjsBody& body = *mjs_asBody(element);
    body.mass = donor.body_mass[id];
    mju_copy3(body.ipos, &donor.body_ipos[3 * id]);
    mju_copy4(body.iquat, &donor.body_iquat[4 * id]);
    mju_copy3(body.inertia, &donor.body_inertia[3 * id]);
  }
}

}  // namespace

std::filesystem::path models_folder() {
  const char* chosen = std::getenv("HARL_MUJOCO_MODELS");
  return chosen != nullptr && *chosen != '\0' ? chosen : relocated(HARL_MUJOCO_MODELS);
}

Model load_model(std::string_view file, CapsuleInertia capsules) {
  static std::once_flag handler_set;
  std::call_once(handler_set, [] { mju_setLogHandler(handle_message); });

  const std::filesystem::path folder = models_folder();
  const std::string path = (folder / file).string();
  std::error_code unreadable;
  if (folder.empty() || !std::filesystem::is_regular_file(path, unreadable)) {
    throw ConfigError(
        text("the MuJoCo model {} is missing; install Gymnasium and set HARL_MUJOCO_MODELS to its "
             "folder gymnasium/envs/mujoco/assets",
             path));
  }
  const Spec spec = parse(path);
  std::shared_ptr<mjModel> model = compile(*spec, path);
  if (capsules == CapsuleInertia::kCylinder) {
    const Spec cylinders = parse(path);
    turn_capsules_into_cylinders(*cylinders);
    take_inertias(*spec, *compile(*cylinders, path));
    model = compile(*spec, path);
  }
  // Otherwise a diverged simulation jumps back to the first pose and its episode goes on.
  model->opt.disableflags |= mjDSBL_AUTORESET;
  return model;
}

}  // namespace harl::mujoco
