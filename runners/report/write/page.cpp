#include "runners/report/write/page.hpp"

#include <algorithm>
#include <cctype>

#include "harl/core/util/text.hpp"
#include "runners/report/draw/sheet.hpp"
#include "runners/report/draw/svg.hpp"
#include "runners/report/write/escape.hpp"
#include "runners/report/write/figure_files.hpp"
#include "runners/version.hpp"

namespace harl::report {
namespace {

constexpr std::string_view kStyle = R"css(
:root{color-scheme:light dark;--ground:#fff;--ink:#1c2026;--faint:#5a626e;--rule:#dcdfe4;
  --tint:#f4f5f7;--link:#0b62a4;--note:#fff8e6;--note-edge:#e69f00}
*{box-sizing:border-box}
body{margin:0 auto;padding:28px 16px 48px;max-width:1200px;background:var(--ground);
  color:var(--ink);font:15px/1.5 system-ui,Helvetica,Arial,sans-serif;overflow-wrap:anywhere}
h1{font-size:28px;line-height:1.2;margin:0 0 6px}
h2{font-size:20px;margin:40px 0 12px;padding-top:14px;border-top:1px solid var(--rule)}
h3{font-size:15px;margin:20px 0 8px}
p{margin:8px 0;max-width:92ch}
a{color:var(--link)}
nav{display:flex;flex-wrap:wrap;gap:4px 18px;margin-top:12px}
nav a{text-decoration:none}
header p,figcaption,.caption,footer,small{color:var(--faint)}
figcaption,.caption,footer{font-size:13.5px;max-width:100ch}
figcaption a,.caption a{white-space:nowrap}
footer{margin-top:40px}
.notes{margin:0;padding:10px 14px 10px 30px;background:var(--note);
  border-left:3px solid var(--note-edge);font-size:14px}
.notes li+li{margin-top:4px}
figure{margin:0 0 20px;min-width:0}
.panels,.beside{display:grid;gap:8px 16px;align-items:start;
  grid-template-columns:repeat(auto-fit,minmax(min(100%,330px),1fr))}
.panels>svg{width:100%;max-width:520px}
.panels.four{grid-template-columns:repeat(auto-fit,minmax(min(100%,max(330px,34%)),1fr))}
.legend{display:flex;flex-wrap:wrap;gap:2px 18px;margin:4px 0 8px;font-size:14px}
.legend:empty{display:none}
.legend svg{margin-right:6px;vertical-align:-1px}
.scroll{overflow-x:auto}
.caption{margin-bottom:28px}
table{border-collapse:collapse;font-size:14px;font-variant-numeric:tabular-nums}
th,td{padding:5px 12px;text-align:left;vertical-align:top;white-space:nowrap;
  border-bottom:1px solid var(--rule)}
thead th{border-bottom:1.5px solid var(--ink)}
.group th{background:var(--tint)}
.group span{position:sticky;left:12px}
.number{text-align:right}
.prose{white-space:normal}
.prose:not(:empty){min-width:30ch}
.clips{display:grid;gap:0 16px;grid-template-columns:repeat(auto-fill,minmax(min(100%,260px),1fr))}
.clips video,.clips img{display:block;width:100%;border:1px solid var(--rule)}
@media (max-width:600px){th,td{padding:5px 7px}td small{display:block}
  td:first-child{white-space:normal;min-width:19ch}}
@media print{nav,figcaption a,.caption a{display:none}figure,tr{break-inside:avoid}
  h2,h3{break-after:avoid}.scroll{overflow:visible}th,td{white-space:normal}}
)css";

constexpr std::string_view kDarkStyle =
    ":root{--ground:#15181d;--ink:#e3e6eb;--faint:#9ba3af;--rule:#333942;--tint:#1f242b;"
    "--link:#72bcf2;--note:#292416}";

/// Even text that escaped as markup could then run nothing and fetch nothing.
constexpr std::string_view kPolicy =
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; media-src data:";

}  // namespace

Page::Page(std::vector<std::string> style_names, const Request& request)
    : style_names_(std::move(style_names)),
      folder_(folder_beside(request.page).filename().string()),
      formats_(figure_formats(request)),
      figure_size_(request.figure_size) {}

void Page::section(const std::string& heading) {
  const std::string id = lower_case(file_name_text(heading));
  contents_ += text(R"(<a href="#{}">{}</a>)", id, markup_text(heading));
  body_ += text("<h2 id=\"{}\">{}</h2>\n", id, markup_text(heading));
}

void Page::paragraph(const std::string& words) { body_ += text("<p>{}</p>\n", markup_text(words)); }

void Page::list(std::span<const std::string> items) {
  body_ += "<ul class=\"notes\">\n";
  for (const std::string& item : items) body_ += text("<li>{}</li>\n", markup_text(item));
  body_ += "</ul>\n";
}

std::string Page::link(const std::string& name, std::string content, const std::string& label) {
  files_[name] = std::move(content);
  return text(R"( <a href="{}/{}">{}</a>)", address_text(folder_), address_text(name),
              markup_text(label));
}

std::string Page::figure_html(const Figure& figure) {
  std::vector<Panel> panels(figure.plots.size());
  std::ranges::transform(figure.plots, panels.begin(), [](const Plot& plot) { return draw(plot); });
  std::string html = R"(<figure><div class="legend">)";
  for (const int style : styles_of(panels)) {
    html += text("<span>{}{}</span>", inline_swatch(style), markup_text(style_names_[style]));
  }
  html += text(R"(</div><div class="panels{}">)", panels.size() == 4 ? " four" : "");
  for (size_t index = 0; index < panels.size(); ++index) {
    html += inline_svg(panels[index]);
    if (panels.size() == 1) break;
    files_.merge(figure_files(
        text("{}-{}-{}", figure.name, index + 1, file_name_text(panels[index].title)),
        lay_out({&figure.plots[index], 1}, style_names_, figure.note, figure_size_), formats_));
  }
  const Sheet sheet = lay_out(figure.plots, style_names_, figure.note, figure_size_);
  std::string caption = figure.note.empty() ? figure.caption : figure.caption + " " + figure.note;
  if (sheet.scale < 0.99) {
    caption += text(" To fit --figure_size, its files are scaled to {:.0f}%.", 100 * sheet.scale);
    scaled_figures_.push_back(text("{} to {:.0f}%", figure.name, 100 * sheet.scale));
  }
  html += "</div><figcaption>" + markup_text(caption);
  for (auto& [name, content] : figure_files(figure.name, sheet, formats_)) {
    std::string format = name.substr(figure.name.size() + 1);
    for (char& letter : format) letter = std::toupper(static_cast<unsigned char>(letter));
    html += link(name, std::move(content), format);
  }
  return html + "</figcaption></figure>\n";
}

void Page::add(const std::vector<Figure>& figures) {
  body_ += R"(<div class="beside">)";
  for (const Figure& figure : figures) {
    if (!figure.plots.empty()) body_ += figure_html(figure);
  }
  body_ += "</div>\n";
}

void Page::add(const Table& table) {
  if (table.rows.empty()) return;
  body_ += table.html();
  body_ += text("<p class=\"caption\">{}{}{}</p>\n", markup_text(table.caption),
                link(table.name + ".csv", table.csv(), "CSV"),
                link(table.name + ".tex", table.latex(), "LaTeX"));
}

void Page::add(const std::string& heading, std::span<const Clip> clips) {
  if (clips.empty()) return;
  body_ += text(R"(<h3>{}</h3><div class="clips">)", markup_text(heading));
  for (const Clip& clip : clips) {
    const std::string caption = markup_text(clip.caption);
    body_ += "<figure>";
    body_ += clip.is_gif ? text(R"(<img src="{}" alt="{}">)", clip.address, caption)
                         : text(R"(<video src="{}" controls loop muted playsinline></video>)",
                                clip.address);
    body_ += text("<figcaption>{}</figcaption></figure>\n", caption);
  }
  body_ += "</div>\n";
}

void Page::attach(const std::string& description, const Files& files) {
  body_ += text("<p>{}:", markup_text(description));
  for (const auto& [name, content] : files) body_ += link(name, content, name);
  body_ += "</p>\n";
}

std::string Page::html(const std::string& title, const std::string& summary) const {
  return text(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
{0}
<meta http-equiv="Content-Security-Policy" content="{1}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{2}</title>
<style>{3}@media screen and (prefers-color-scheme:dark){{{4}{5}}}</style>
</head>
<body>
<header><h1>{2}</h1><p>{6}</p><nav>{7}</nav></header>
<main>
{8}</main>
<footer>Written by harl {9}.</footer>
</body>
</html>
)",
              kPageMark, kPolicy, markup_text(title), kStyle, kDarkStyle, dark_plot_rules(),
              markup_text(summary), contents_, body_, harl_version());
}

}  // namespace harl::report
