#include "runners/render/gl_context.hpp"

#include <array>
#include <cstdlib>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#define EGL_NO_X11
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <dlfcn.h>

#include "harl/core/system/installation.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

namespace harl::render {
namespace {

constexpr const char* kDriverList = "__EGL_VENDOR_LIBRARY_FILENAMES";

[[noreturn]] void refuse(std::string_view reason) {
  throw ConfigError(
      text("cannot draw a MuJoCo scene: {}; install EGL with Mesa's llvmpipe or a GPU's driver",
           reason));
}

/// Null if there is none. It is global, since that is where MuJoCo looks for OpenGL, and stays
/// loaded.
void* library() {
  static void* const handle = [] {
    const std::string own = relocated(HARL_EGL_PREFIX "/lib/libEGL.so.1");
    for (const char* name : {own.c_str(), "libEGL.so.1"}) {
      if (void* found = dlopen(name, RTLD_NOW | RTLD_GLOBAL)) return found;
    }
    return static_cast<void*>(nullptr);
  }();
  return handle;
}

/// One of EGL's functions, or null.
template <class Pointer>
Pointer egl(const char* name) {
  if (void* found = dlsym(library(), name)) return reinterpret_cast<Pointer>(found);
  const auto look_up =
      reinterpret_cast<PFNEGLGETPROCADDRESSPROC>(dlsym(library(), "eglGetProcAddress"));
  return reinterpret_cast<Pointer>(look_up(name));
}

std::vector<EGLDisplay> list_displays() {
  const auto query = egl<PFNEGLQUERYDEVICESEXTPROC>("eglQueryDevicesEXT");
  const auto display_of = egl<PFNEGLGETPLATFORMDISPLAYEXTPROC>("eglGetPlatformDisplayEXT");
  std::array<EGLDeviceEXT, 32> devices{};
  EGLint count = 0;
  if (query == nullptr || display_of == nullptr || !query(devices.size(), devices.data(), &count))
    return {};
  std::vector<EGLDisplay> displays;
  for (EGLDeviceEXT device : std::span(devices).first(count)) {
    displays.push_back(display_of(EGL_PLATFORM_DEVICE_EXT, device, nullptr));
  }
  return displays;
}

/// Conda's EGL does not look where conda's Mesa registers itself, so it is told, unless the user
/// has chosen drivers. It reads the variable once, and Python workers must not inherit it.
std::vector<EGLDisplay> displays_of_own_driver() {
  const std::string mesa = relocated(HARL_EGL_PREFIX "/share/glvnd/egl_vendor.d/50_mesa.json");
  std::error_code unreadable;
  const bool tell = std::filesystem::exists(relocated(HARL_EGL_PREFIX "/conda-meta"), unreadable) &&
                    std::filesystem::exists(mesa, unreadable) &&
                    std::getenv(kDriverList) == nullptr &&
                    std::getenv("__EGL_VENDOR_LIBRARY_DIRS") == nullptr;
  if (library() == nullptr) refuse("libEGL.so.1 cannot be loaded");
  if (tell) setenv(kDriverList, mesa.c_str(), 1);
  std::vector<EGLDisplay> displays = list_displays();
  if (tell) unsetenv(kDriverList);
  return displays;
}

/// Null if the display has no desktop OpenGL. MuJoCo makes its own framebuffer.
EGLContext make_context(EGLDisplay display) {
  constexpr std::array<EGLint, 5> kWanted = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE,
                                             EGL_OPENGL_BIT, EGL_NONE};
  EGLConfig config = nullptr;
  EGLint count = 0;
  const bool usable =
      egl<PFNEGLINITIALIZEPROC>("eglInitialize")(display, nullptr, nullptr) &&
      egl<PFNEGLBINDAPIPROC>("eglBindAPI")(EGL_OPENGL_API) &&
      egl<PFNEGLCHOOSECONFIGPROC>("eglChooseConfig")(display, kWanted.data(), &config, 1, &count) &&
      count > 0;
  if (!usable) return nullptr;
  return egl<PFNEGLCREATECONTEXTPROC>("eglCreateContext")(display, config, nullptr, nullptr);
}

bool make_current(EGLDisplay display, EGLContext context) {
  return egl<PFNEGLMAKECURRENTPROC>("eglMakeCurrent")(display, nullptr, nullptr, context);
}

void destroy(EGLDisplay display, EGLContext context) {
  make_current(display, nullptr);
  egl<PFNEGLDESTROYCONTEXTPROC>("eglDestroyContext")(display, context);
}

}  // namespace

GlContext::GlContext() {
  static const std::vector<EGLDisplay> displays = displays_of_own_driver();
  for (EGLDisplay display : displays) {
    display_ = display;
    context_ = make_context(display);
    if (context_ == nullptr) continue;
    if (make_current(display, context_)) return;
    destroy(display, context_);
  }
  refuse("EGL has no device that offers OpenGL");
}

GlContext::~GlContext() { destroy(display_, context_); }

}  // namespace harl::render
