#include "runners/report/draw/cairo_files.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <numbers>

#include <boost/crc.hpp>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"
#include "runners/report/write/escape.hpp"

#ifdef HARL_HAS_CAIRO
#include <cairo-pdf.h>

#include "runners/render/font.hpp"
#endif

namespace harl::report {

#ifdef HARL_HAS_CAIRO
namespace {

using Surface = std::unique_ptr<cairo_surface_t, void (*)(cairo_surface_t*)>;
using Context = std::unique_ptr<cairo_t, void (*)(cairo_t*)>;

void require_success(cairo_status_t status) {
  if (status == CAIRO_STATUS_SUCCESS) return;
  throw RunError(
      text("cannot draw a figure: {}", std::string_view(cairo_status_to_string(status))));
}

cairo_status_t append_bytes(void* file, const unsigned char* bytes, unsigned int count) {
  static_cast<std::string*>(file)->append(reinterpret_cast<const char*>(bytes), count);
  return CAIRO_STATUS_SUCCESS;
}

/// Draws the shapes of one layer.
class Brush {
 public:
  Brush(cairo_t* context, Colour colour) : context_(context), colour_(colour.on_light) {}

  void operator()(const Segment& segment) const {
    trace(segment.from);
    trace(segment.to);
    stroke(segment.pen);
  }

  void operator()(const Polyline& line) const {
    for (const Point& point : line.points) trace(point);
    stroke(line.pen);
  }

  void operator()(const Polygon& polygon) const {
    for (const Point& point : polygon.points) trace(point);
    fill(polygon.opacity);
  }

  void operator()(const Circle& circle) const {
    cairo_arc(context_, circle.centre.x, circle.centre.y, circle.radius, 0, 2 * std::numbers::pi);
    cairo_close_path(context_);
    circle.line_width > 0 ? stroke({circle.line_width}) : fill(1);
  }

  void operator()(const Marker& marker) const {
    for (const Point& corner : marker.corners) trace(corner);
    fill(1);
  }

  void operator()(const Label& label) const {
    if (label.words.empty()) return;
    cairo_save(context_);
    cairo_translate(context_, label.place.x, label.place.y);
    if (label.manner == Label::Manner::kUpwards) cairo_rotate(context_, -std::numbers::pi / 2);
    // The layout is for Helvetica. DejaVu's letters are larger, and none may outgrow its room.
    cairo_set_font_size(context_, 0.92 * label.size);
    cairo_text_extents_t extents{};
    cairo_text_extents(context_, label.words.c_str(), &extents);
    const double room = 1.04 * text_width(label.words, label.size);
    cairo_scale(context_, room / std::max(extents.x_advance, room), 1);
    const double start = -extents.x_advance * static_cast<int>(label.anchor) / 2;
    dip(1);
    cairo_move_to(context_, start, 0);
    cairo_show_text(context_, label.words.c_str());
    // The build's font has one weight, and Cairo would embed a synthetic bold as Type 3.
    if (label.manner == Label::Manner::kBold) {
      cairo_move_to(context_, start, 0);
      cairo_text_path(context_, label.words.c_str());
      stroke({0.04 * label.size});
    }
    cairo_new_path(context_);
    cairo_restore(context_);
  }

 private:
  /// Cairo's coordinates wrap around at some millions, and a band that is cut may go further.
  void trace(Point point) const {
    cairo_line_to(context_, point.x, std::clamp(point.y, -1e5, 1e5));
  }

  void dip(double opacity) const {
    const auto channel = [&](unsigned shift) { return ((colour_ >> shift) & 0xFFU) / 255.0; };
    cairo_set_source_rgba(context_, channel(16), channel(8), channel(0), opacity);
  }

  void stroke(const Pen& pen) const {
    dip(pen.opacity);
    cairo_set_line_width(context_, pen.width);
    cairo_set_dash(context_, pen.dashes.data(), static_cast<int>(pen.dashes.size()), 0);
    cairo_stroke(context_);
  }

  void fill(double opacity) const {
    dip(opacity);
    cairo_fill(context_);
  }

  cairo_t* context_;
  unsigned colour_;
};

/// `scale` is the surface's units for each of the sheet's.
void paint(const Sheet& sheet, cairo_surface_t* surface, double scale) {
  const Context owner(cairo_create(surface), cairo_destroy);
  cairo_t* context = owner.get();
  render::choose_font(context);
  cairo_set_line_join(context, CAIRO_LINE_JOIN_ROUND);
  cairo_set_source_rgb(context, 1, 1, 1);
  cairo_paint(context);
  cairo_scale(context, scale, scale);
  for (const Panel& panel : sheet.panels) {
    for (const Layer& layer : panel.layers) {
      cairo_save(context);
      cairo_translate(context, panel.origin.x, panel.origin.y);
      if (layer.is_cut) {
        const auto& [corner, size] = panel.frame.value();
        cairo_rectangle(context, corner.x, corner.y, size.width, size.height);
        cairo_clip(context);
      }
      for (const Shape& shape : layer.shapes) std::visit(Brush(context, layer.colour), shape);
      cairo_restore(context);
    }
  }
  require_success(cairo_status(context));
}

std::string big_endian(uint32_t number) {
  return {static_cast<char>(number >> 24U), static_cast<char>(number >> 16U),
          static_cast<char>(number >> 8U), static_cast<char>(number)};
}

/// Cairo leaves out the chunk from which LaTeX and word processors take a picture's size.
void add_resolution(std::string& png, double dots_per_inch) {
  constexpr size_t kAfterHeader = 33;
  const std::string per_metre = big_endian(std::lround(dots_per_inch / 0.0254));
  const std::string chunk = "pHYs" + per_metre + per_metre + '\1';
  boost::crc_32_type check;
  check.process_bytes(chunk.data(), chunk.size());
  png.insert(kAfterHeader, big_endian(chunk.size() - 4) + chunk + big_endian(check.checksum()));
}

}  // namespace

bool can_write_pdf_and_png() { return true; }

std::string pdf_file(const Sheet& sheet) {
  const double scale = sheet.scale * 72 / kUnitsPerInch;
  std::string file;
  const Surface surface(
      cairo_pdf_surface_create_for_stream(append_bytes, &file, sheet.size.width * scale,
                                          sheet.size.height * scale),
      cairo_surface_destroy);
  // pdfLaTeX warns of versions later than its own.
  cairo_pdf_surface_restrict_to_version(surface.get(), CAIRO_PDF_VERSION_1_4);
  cairo_pdf_surface_set_metadata(surface.get(), CAIRO_PDF_METADATA_CREATE_DATE, "");
  paint(sheet, surface.get(), scale);
  cairo_surface_finish(surface.get());
  require_success(cairo_surface_status(surface.get()));
  return file;
}

std::string png_file(const Sheet& sheet) {
  constexpr double kLongestSide = 8000;
  const auto [width, height] = sheet.size;
  const double scale =
      std::min(sheet.scale * 300 / kUnitsPerInch, kLongestSide / std::max(width, height));
  const auto pixels = [&](double length) {
    return std::max(1, static_cast<int>(std::lround(length * scale)));
  };
  const Surface surface(
      cairo_image_surface_create(CAIRO_FORMAT_RGB24, pixels(width), pixels(height)),
      cairo_surface_destroy);
  paint(sheet, surface.get(), scale);
  std::string file;
  require_success(cairo_surface_write_to_png_stream(surface.get(), append_bytes, &file));
  add_resolution(file, scale / sheet.scale * kUnitsPerInch);
  return file;
}

bool font_can_spell(std::string_view words) {
  const Surface surface(cairo_image_surface_create(CAIRO_FORMAT_A8, 1, 1), cairo_surface_destroy);
  const Context context(cairo_create(surface.get()), cairo_destroy);
  render::choose_font(context.get());
  cairo_glyph_t* glyphs = nullptr;
  int count = 0;
  cairo_scaled_font_text_to_glyphs(cairo_get_scaled_font(context.get()), 0, 0,
                                   to_bytes(characters(words)).c_str(), -1, &glyphs, &count,
                                   nullptr, nullptr, nullptr);
  const bool has_all = std::none_of(glyphs, glyphs + count,
                                    [](const cairo_glyph_t& glyph) { return glyph.index == 0; });
  cairo_glyph_free(glyphs);
  return has_all;
}

#else

namespace {

[[noreturn]] void refuse() {
  throw ConfigError(
      "this build cannot write PDF or PNG; install Cairo and pkg-config, and build again");
}

}  // namespace

bool can_write_pdf_and_png() { return false; }
std::string pdf_file(const Sheet& /*sheet*/) { refuse(); }
std::string png_file(const Sheet& /*sheet*/) { refuse(); }
bool font_can_spell(std::string_view /*words*/) { refuse(); }

#endif

}  // namespace harl::report
