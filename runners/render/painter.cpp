#include "runners/render/painter.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

#ifdef HARL_HAS_CAIRO
#include <cairo.h>

#include "runners/render/font.hpp"
#endif

namespace harl::render {

int bar_height(Size size) { return std::min(std::max(size.width / 18, 14), size.height / 4); }

#ifdef HARL_HAS_CAIRO
namespace {

using Surface = std::unique_ptr<cairo_surface_t, void (*)(cairo_surface_t*)>;
using Shape = Frame::Shape;

/// Half the height of a capital letter, as a share of the font's size.
constexpr double kHalfCapital = 0.365;

Surface make_surface(int width, int height) {
  Surface surface(cairo_image_surface_create(CAIRO_FORMAT_RGB24, width, height),
                  cairo_surface_destroy);
  if (cairo_surface_status(surface.get()) != CAIRO_STATUS_SUCCESS) {
    throw RunError(text("cannot draw a picture of {} x {} pixels", width, height));
  }
  return surface;
}

std::string reward_text(double value) {
  if (std::abs(value) >= 1e7) return text("{:.1e}", value);
  return text("{:.{}f}", value, std::abs(value) < 1000 ? 2 : 0);
}

class CairoPainter : public Painter {
 public:
  explicit CairoPainter(Size size)
      : size_(size),
        bar_(bar_height(size)),
        surface_(make_surface(size.width, size.height)),
        owner_(cairo_create(surface_.get()), cairo_destroy),
        pen_(owner_.get()) {
    choose_font(pen_);
    cairo_set_line_cap(pen_, CAIRO_LINE_CAP_ROUND);
    cairo_set_line_join(pen_, CAIRO_LINE_JOIN_ROUND);
  }

  std::string_view paint(const Frame& frame, const Caption& caption) override {
    dip(Frame::kWhite);
    cairo_paint(pen_);
    dip(frame.background);
    cairo_paint(pen_);
    if (frame.picture) paint_picture(*frame.picture);
    const auto [low, high] = frame.view;
    scale_ = fit(high.x - low.x, high.y - low.y);
    centre_ = {(low.x + high.x) / 2, (low.y + high.y) / 2};
    for (const Shape& shape : frame.shapes) paint_shape(shape);
    paint_bar(caption);
    if (cairo_status(pen_) != CAIRO_STATUS_SUCCESS) {
      throw RunError(text("cannot draw the frame: {}",
                          std::string_view(cairo_status_to_string(cairo_status(pen_)))));
    }
    cairo_surface_flush(surface_.get());
    return {reinterpret_cast<const char*>(cairo_image_surface_get_data(surface_.get())),
            size_t{4} * size_.width * size_.height};
  }

 private:
  void dip(Frame::Colour colour) {
    cairo_set_source_rgba(pen_, colour.red, colour.green, colour.blue, colour.opacity);
  }

  /// The largest scale at which such an area fits below the bar.
  double fit(double width, double height) const {
    return std::min(size_.width / width, (size_.height - bar_) / height);
  }

  /// Cairo's coordinates wrap around at some millions.
  static double bounded(double pixels) { return std::clamp(pixels, -1e5, 1e5); }

  Frame::Point to_pixels(Frame::Point point) const {
    return {bounded(size_.width / 2.0 + (point.x - centre_.x) * scale_),
            bounded((size_.height + bar_) / 2.0 - (point.y - centre_.y) * scale_)};
  }

  void paint_picture(const Frame::Picture& picture) {
    const Surface source = make_surface(picture.width, picture.height);
    auto* pixels = reinterpret_cast<uint32_t*>(cairo_image_surface_get_data(source.get()));
    for (size_t index = 0; index < picture.pixels.size(); index += 3) {
      *pixels++ = uint32_t{picture.pixels[index]} << 16U |
                  uint32_t{picture.pixels[index + 1]} << 8U | picture.pixels[index + 2];
    }
    cairo_surface_mark_dirty(source.get());
    const double scale = fit(picture.width, picture.height);
    cairo_save(pen_);
    cairo_translate(pen_, std::round((size_.width - scale * picture.width) / 2),
                    std::round((size_.height + bar_ - scale * picture.height) / 2));
    cairo_scale(pen_, scale, scale);
    cairo_set_source_surface(pen_, source.get(), 0, 0);
    // The cells of a small grid stay sharp.
    cairo_pattern_set_filter(cairo_get_source(pen_),
                             scale >= 3 ? CAIRO_FILTER_NEAREST : CAIRO_FILTER_GOOD);
    cairo_pattern_set_extend(cairo_get_source(pen_), CAIRO_EXTEND_PAD);
    cairo_rectangle(pen_, 0, 0, picture.width, picture.height);
    cairo_fill(pen_);
    cairo_restore(pen_);
  }

  void paint_shape(const Shape& shape) {
    if (shape.colour.opacity <= 0 && shape.outline.opacity <= 0) return;
    const double size = bounded(shape.size * scale_);
    const Frame::Point first = to_pixels(shape.points[0]);
    if (shape.kind == Shape::Kind::kCircle) {
      cairo_arc(pen_, first.x, first.y, size, 0, 2 * std::numbers::pi);
      cairo_close_path(pen_);
    } else if (shape.kind == Shape::Kind::kLabel) {
      trace_words(shape.words, first, size, 0.5);
    } else {
      cairo_move_to(pen_, first.x, first.y);
      for (const Frame::Point point : shape.points)
        cairo_line_to(pen_, to_pixels(point).x, to_pixels(point).y);
      if (shape.kind == Shape::Kind::kPolygon) cairo_close_path(pen_);
    }
    const double rim = bounded(shape.outline_width * scale_);
    if (shape.kind == Shape::Kind::kLine) {
      if (rim > 0) stroke(shape.outline, size + rim);
      stroke(shape.colour, size);
    } else {
      dip(shape.colour);
      cairo_fill_preserve(pen_);
      if (rim > 0) stroke(shape.outline, rim);
    }
    cairo_new_path(pen_);
  }

  void stroke(Frame::Colour colour, double width) {
    dip(colour);
    cairo_set_line_width(pen_, width);
    cairo_stroke_preserve(pen_);
  }

  /// Adds the letters' outlines to the path, with `anchor` of their width left of `place`. They
  /// shrink to `most_width`.
  void trace_words(std::string words, Frame::Point place, double size, double anchor,
                   double most_width = 1e9) {
    // One size of the font is scaled to all others, which keeps Cairo from loading each.
    constexpr double kFontSize = 64;
    cairo_set_font_size(pen_, kFontSize);
    cairo_glyph_t* glyphs = nullptr;
    int count = 0;
    const auto lay_out = [&] {
      return cairo_scaled_font_text_to_glyphs(cairo_get_scaled_font(pen_), 0, 0, words.c_str(), -1,
                                              &glyphs, &count, nullptr, nullptr, nullptr);
    };
    if (lay_out() == CAIRO_STATUS_INVALID_STRING) {
      std::ranges::replace_if(words, [](unsigned char letter) { return letter > 127; }, '?');
      lay_out();
    }
    cairo_text_extents_t extents{};
    cairo_glyph_extents(pen_, glyphs, count, &extents);
    const double scale = std::min(size / kFontSize, most_width / std::max(extents.x_advance, 1.0));
    cairo_glyph_path(pen_, glyphs, count);
    cairo_glyph_free(glyphs);
    cairo_path_t* outlines = cairo_copy_path(pen_);
    cairo_new_path(pen_);
    if (scale > 1e-3) {
      cairo_translate(pen_, place.x - anchor * extents.x_advance * scale,
                      place.y + kHalfCapital * kFontSize * scale);
      cairo_scale(pen_, scale, scale);
      cairo_append_path(pen_, outlines);
      cairo_identity_matrix(pen_);
    }
    cairo_path_destroy(outlines);
  }

  /// Each metric has a fixed place, so that nothing shifts as digits come and go.
  void paint_bar(const Caption& caption) {
    dip(Frame::kInk);
    cairo_rectangle(pen_, 0, 0, size_.width, bar_);
    cairo_fill(pen_);
    const double em = std::min(0.44 * bar_ + 1, size_.width / 19.0);
    const auto write = [&](const std::string& words, double x, double room, Frame::Colour colour) {
      trace_words(words, {x, bar_ / 2.0}, em, 0, room);
      dip(colour);
      cairo_fill(pen_);
    };
    const double figures = size_.width - 14.4 * em;
    if (figures > 10 * em) write(caption.title, 0.8 * em, figures - 1.8 * em, Frame::kWhite);
    write("step", figures, 3 * em, Frame::kGrey);
    write(std::to_string(caption.step), figures + 2.5 * em, 3 * em, Frame::kWhite);
    write("return", figures + 5.9 * em, 4 * em, Frame::kGrey);
    write(reward_text(caption.total_reward), figures + 9.4 * em, 4.6 * em, Frame::kWhite);
  }

  Size size_;
  int bar_;
  Surface surface_;
  std::unique_ptr<cairo_t, void (*)(cairo_t*)> owner_;
  cairo_t* pen_;
  /// Pixels for each unit of the frame's view, and the middle of that view.
  double scale_ = 1;
  Frame::Point centre_;
};

}  // namespace

std::unique_ptr<Painter> make_painter(Size size) { return std::make_unique<CairoPainter>(size); }

#else

std::unique_ptr<Painter> make_painter(Size /*size*/) {
  throw ConfigError("this build cannot draw clips; install Cairo and pkg-config, and build again");
}

#endif

}  // namespace harl::render
