#include "runners/report/write/match_page.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "harl/core/system/files.hpp"
#include "harl/core/system/temporary_folder.hpp"
#include "runners/logging/console.hpp"
#include "runners/render/filming.hpp"
#include "runners/render/render_options.hpp"
#include "runners/report/write/escape.hpp"
#include "runners/train/interrupts.hpp"

namespace harl::report {
namespace {

constexpr int kMostClips = 9;
constexpr int kClipWidth = 400;

/// Its colours run from the lowest entry to the highest.
Table heat_map(const MatchResult& result, bool of_wins, const std::string& stem) {
  const PairTable<Estimate>& matrix = of_wins ? result.win_rates : result.returns;
  double lowest = matrix[0][0].value;
  double highest = lowest;
  for (const std::vector<Estimate>& row : matrix) {
    lowest = std::min(lowest, std::ranges::min(row, {}, &Estimate::value).value);
    highest = std::max(highest, std::ranges::max(row, {}, &Estimate::value).value);
  }
  const int decimals = std::max(highest, -lowest) < 20 ? 2 : 0;
  Table table{.name = stem + (of_wins ? "-win_rate" : "-return"),
              .caption = text("The {} on {}. {}", of_wins ? "win rate" : "return", result.task,
                              result.explanation()),
              .columns = {{"player", "Player"}}};
  for (const std::string& player : result.players)
    table.columns.push_back({player, player, Column::Kind::kEstimate});
  table.columns.push_back(
      {of_wins ? "rating" : "overall", of_wins ? "Rating" : "Overall", Column::Kind::kNumber});
  for (size_t row = 0; row < matrix.size(); ++row) {
    std::vector<Cell>& cells = table.rows.emplace_back(1, result.players[row]);
    for (const Estimate& entry : matrix[row]) {
      cells.emplace_back(entry, decimals).heat =
          highest > lowest ? 2 * (entry.value - lowest) / (highest - lowest) - 1 : 0;
    }
    cells.emplace_back(Estimate{of_wins ? result.ratings[row] : result.overall[row]},
                       of_wins ? 0 : decimals);
  }
  return table;
}

Clip film_pair(const Match& match, const MatchResult& result, int row, int column) {
  const Config style = Config::of_some({&render::options},
                                       {Setting::typed("clip_size", std::to_string(kClipWidth))});
  const Guests guests = match.guests_for(column);
  const render::Shoot shoot{
      .style = render::ClipStyle(style), .deterministic = !result.is_sampled, .guests = &guests};
  const TemporaryFolder folder("harl-match-");
  const std::filesystem::path file = folder.path() / ("clip" + shoot.style.extension());
  render::film(match.experiment(), match.roster(row), match.experiment().environment(), shoot,
               file);
  return embedded_clip(0,
                       text("{} as {}, {} {}", result.players[row], result.seats[0],
                            result.are_partners ? "beside" : "against", result.players[column]),
                       read_file(file));
}

}  // namespace

MatchPart with_clips(const Match& match, MatchResult result, std::vector<std::string>& notes) {
  MatchPart part{std::move(result)};
  const int count = static_cast<int>(part.result.players.size());
  const int clips = std::min(count * count, kMostClips);
  try {
    for (int clip = 0; clip < clips; ++clip) {
      const int pair = even_part(count * count, clips, clip).begin;
      part.clips.push_back(film_pair(match, part.result, pair / count, pair % count));
    }
  } catch (const std::exception& error) {
    give_up_if_interrupted();
    notes.push_back(
        text("The match on {} lacks clips: {}.", part.result.task, split(error.what(), '\n')[0]));
  }
  return part;
}

std::vector<MatchPart> play_matches(const Study& study, std::vector<std::string>& notes) {
  const Request& request = study.request;
  std::vector<MatchPart> parts;
  for (int task = 0; request.match && task < std::ssize(study.tasks); ++task) {
    MatchRequest wanted{.episodes = request.episodes,
                        .sampled = request.sampled.value_or(false),
                        .overrides = request.overrides};
    std::vector<std::string> labels;
    for (const Group& group : study.groups_of(task)) {
      for (const Run& run : group.runs) {
        wanted.players.push_back(run.folder.string());
        labels.push_back(text("{}, seed {}", study.methods[group.method].label, run.seed));
      }
    }
    try {
      log_info("playing the match on " + in_quotes(study.tasks[task].label));
      const Match match(wanted);
      MatchResult result = match.play();
      result.task = study.tasks[task].label;
      result.players = labels;
      parts.push_back(with_clips(match, std::move(result), notes));
    } catch (const std::exception& error) {
      give_up_if_interrupted();
      notes.push_back(text("There is no match on {}: {}.", study.tasks[task].label,
                           split(error.what(), '\n')[0]));
    }
  }
  return parts;
}

void add_match(Page& page, const MatchPart& part, const std::string& name) {
  const MatchResult& result = part.result;
  if (result.are_partners && result.players.size() > 1) {
    page.paragraph(text("On {}, the mean return is {:.2f} in self-play and {:.2f} in cross-play.",
                        result.task, result.self_play(), result.cross_play()));
  }
  page.add(heat_map(result, /*of_wins=*/false, name));
  if (!result.are_partners) page.add(heat_map(result, /*of_wins=*/true, name));
  page.attach("All of the match's figures",
              {{name + ".json", json_text(result.to_json(), 2) + "\n"}});
  page.add(text("Some pairs on {}, all in the same episode", result.task), part.clips);
}

void write_match_page(const Match& match, const MatchResult& result,
                      const std::filesystem::path& file) {
  std::vector<std::string> notes;
  const MatchPart part = with_clips(match, result, notes);
  Page page({}, {.page = file});
  page.section("Match");
  if (!notes.empty()) page.list(notes);
  add_match(page, part, "match");
  const std::string summary = text("{}, as {}.", counted(std::ssize(result.players), "player"),
                                   result.are_partners ? "partners" : "opponents");
  write_output(file, page.html(result.task, summary), page.files());
  std::ranges::for_each(notes, log_warning);
}

}  // namespace harl::report
