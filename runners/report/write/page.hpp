#pragma once

#include <span>
#include <string>
#include <vector>

#include "runners/report/draw/clips.hpp"
#include "runners/report/draw/figures.hpp"
#include "runners/report/write/output.hpp"
#include "runners/report/write/table_formats.hpp"

namespace harl::report {

/// A page that needs no other file and runs no script, and the files that go beside it. Parts are
/// added from top to bottom, all text is plain, and empty figures and tables are skipped.
class Page {
 public:
  /// `style_names` are for legends.
  Page(std::vector<std::string> style_names, const Request& request);

  void section(const std::string& heading);
  void paragraph(const std::string& words);
  void list(std::span<const std::string> items);
  /// Several figures stand side by side.
  void add(const std::vector<Figure>& figures);
  void add(const Table& table);
  void add(const std::string& heading, std::span<const Clip> clips);
  /// Files that the page links to, but does not show.
  void attach(const std::string& description, const Files& files);

  std::string html(const std::string& title, const std::string& summary) const;
  const Files& files() const { return files_; }
  /// The figures so far that did not fit their size, as "curves-steps to 64%".
  const std::vector<std::string>& scaled_figures() const { return scaled_figures_; }

 private:
  /// Keeps the file, and returns a link to it.
  std::string link(const std::string& name, std::string content, const std::string& label);
  std::string figure_html(const Figure& figure);

  std::vector<std::string> style_names_;
  /// The name of the one that will hold the files.
  std::string folder_;
  std::vector<std::string> formats_;
  FigureSize figure_size_;
  std::string contents_;
  std::string body_;
  Files files_;
  std::vector<std::string> scaled_figures_;
};

}  // namespace harl::report
