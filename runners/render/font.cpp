#ifdef HARL_HAS_CAIRO
#include "runners/render/font.hpp"

#include <string>

#include <cairo-ft.h>

#include "harl/core/system/installation.hpp"

namespace harl::render {
namespace {

/// The build's own font, which spares Fontconfig a search of the system's. It is never freed.
cairo_font_face_t* load_font() {
  static FT_Library library = nullptr;
  FT_Face face = nullptr;
  const std::string file = relocated(HARL_FONT);
  if (FT_Init_FreeType(&library) == 0 && FT_New_Face(library, file.c_str(), 0, &face) == 0) {
    return cairo_ft_font_face_create_for_ft_face(face, 0);
  }
  FcInit();
  return cairo_toy_font_face_create("sans-serif", CAIRO_FONT_SLANT_NORMAL,
                                    CAIRO_FONT_WEIGHT_NORMAL);
}

}  // namespace

void choose_font(cairo_t* pen) {
  static cairo_font_face_t* const font = load_font();
  cairo_set_font_face(pen, font);
  // Hinted letters would wobble as they move.
  cairo_font_options_t* options = cairo_font_options_create();
  cairo_font_options_set_hint_style(options, CAIRO_HINT_STYLE_NONE);
  cairo_font_options_set_hint_metrics(options, CAIRO_HINT_METRICS_OFF);
  cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
  cairo_set_font_options(pen, options);
  cairo_font_options_destroy(options);
}

}  // namespace harl::render
#endif
