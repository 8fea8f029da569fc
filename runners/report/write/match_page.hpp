#pragma once

#include <filesystem>

#include "runners/match/match.hpp"
#include "runners/report/read/study.hpp"
#include "runners/report/write/page.hpp"

namespace harl::report {

/// A match, as a page shows it.
struct MatchPart {
  MatchResult result;
  std::vector<Clip> clips;
};

/// Films some of the pairs. What goes wrong with that is added to `notes`.
MatchPart with_clips(const Match& match, MatchResult result, std::vector<std::string>& notes);

/// One for each of the study's tasks that can have one, among the runs that count.
std::vector<MatchPart> play_matches(const Study& study, std::vector<std::string>& notes);

/// The heat maps and the clips. `name` is the stem of their files' names.
void add_match(Page& page, const MatchPart& part, const std::string& name);

/// A page with nothing else, and the folder beside it.
void write_match_page(const Match& match, const MatchResult& result,
                      const std::filesystem::path& file);

}  // namespace harl::report
