#pragma once

namespace harl::render {

/// An OpenGL context without a window or a display, current on this thread while the object lives.
/// EGL is loaded only now; if there is none, or no driver, that is a ConfigError.
class GlContext {
 public:
  GlContext();
  ~GlContext();
  GlContext(const GlContext&) = delete;
  GlContext& operator=(const GlContext&) = delete;

 private:
  void* display_ = nullptr;
  void* context_ = nullptr;
};

}  // namespace harl::render
