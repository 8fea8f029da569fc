#include "runners/sweep/search_space.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include <nlohmann/json.hpp>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/random.hpp"
#include "harl/core/util/text.hpp"
#include "runners/sweep/names.hpp"
#include "runners/sweep/sweep.hpp"

namespace harl::sweep {
namespace {

/// "lr,critic_lr" gives both options the value.
void assign(Settings& point, const std::string& keys, const Json& value, const Field& origin) {
  for (const std::string& key : split(keys, ',')) {
    point.push_back(chosen_setting(std::string(trimmed(key)), value, origin.place()));
  }
}

/// Every point has a setting for each.
void require_few_options(const Field& swept) {
  constexpr size_t kMostOptions = 100;
  size_t count = 0;
  for (const auto& [keys, values] : swept.members()) count += 1 + std::ranges::count(keys, ',');
  if (count <= kMostOptions) return;
  throw ConfigError(text("{} is over the limit of {} swept options", swept.place(), kMostOptions));
}

void require_few(size_t points, const Field& origin) {
  if (points <= kMostJobs) return;
  throw ConfigError(text("{} makes more than {} jobs", origin.place(), kMostJobs));
}

/// A point for each value. Of two spellings of one value, the first counts.
std::vector<Settings> axis_of(const std::string& keys, const Field& values, const Field& grid) {
  require_few(values.json().size(), grid);
  std::vector<Settings> axis;
  std::set<std::string> meanings;
  for (const Field& value : values.elements()) {
    Settings point;
    assign(point, keys, value.json(), grid);
    std::string meaning;
    for (const Setting& setting : point) meaning += json_text(meaning_of(setting));
    if (point.empty() || meanings.insert(meaning).second) axis.push_back(std::move(point));
  }
  return axis;
}

std::vector<Settings> product(const std::vector<Settings>& firsts,
                              const std::vector<Settings>& seconds, const Field& origin) {
  require_few(firsts.size() * seconds.size(), origin);
  std::vector<Settings> points;
  for (const Settings& first : firsts) {
    for (const Settings& second : seconds) {
      Settings& point = points.emplace_back(first);
      point.insert(point.end(), second.begin(), second.end());
    }
  }
  return points;
}

/// To about a thousandth of `scale`. That keeps names short, and hides the last bits of `exp`,
/// which differ between machines.
double rounded(double value, double scale) {
  const double digits = 4 + std::max(0.0, std::floor(std::log10(std::abs(value) / scale)));
  return std::strtod(text("{:.{}g}", value, static_cast<int>(std::min(digits, 17.0))).c_str(),
                     nullptr);
}

Json draw(const Field& distribution, RandomStream stream) {
  if (!distribution.json().is_object() || distribution.json().size() != 1) {
    distribution.must_be(R"(one distribution, as {"log_uniform": [1e-4, 1e-2]})");
  }
  distribution.allow_keys("uniform log_uniform integer choice");
  const auto [written, given] = distribution.members().front();
  const std::string kind = lower_case(trimmed(written));
  const std::vector<Field> values = (kind == "choice" ? given : given.as_list()).elements();
  if (kind == "choice") return values[stream.below(static_cast<int>(values.size()))].json();

  const double low = values.front().number();
  const double high = values.back().number();
  if (values.size() != 2 || low >= high || !std::isfinite(high - low)) {
    given.must_be("[low, high], with low below high");
  }
  if (kind == "integer") {
    const int64_t first = values[0].integer(-kLargestInteger, kLargestInteger);
    const int64_t last = values[1].integer(-kLargestInteger, kLargestInteger);
    return std::min(last, first + static_cast<int64_t>(stream.uniform() * (last - first + 1)));
  }
  if (kind == "log_uniform" && low <= 0) given.must_be("[low, high], with low above 0");
  const double value = kind == "uniform" ? stream.uniform(low, high)
                                         : std::exp(stream.uniform(std::log(low), std::log(high)));
  return std::clamp(rounded(value, high - low), low, high);
}

std::vector<Settings> random_points(const Field& random) {
  random.allow_keys("draws seed options");
  const std::optional<Field> draws = random.find("draws");
  const std::optional<Field> options = random.find("options");
  const std::optional<Field> seed = random.find("seed");
  if (!draws || !options || options->members().empty()) {
    random.must_be(R"(as {"draws": 8, "options": {"lr": {"log_uniform": [1e-4, 1e-2]}}})");
  }
  require_few_options(*options);
  const int64_t key = seed ? seed->integer(0, kLargestInteger) : 1;
  std::vector<Settings> points(draws->integer(1, kMostJobs));
  for (const auto& [keys, distribution] : options->members()) {
    for (size_t index = 0; index < points.size(); ++index) {
      const RandomStream stream(key, Purpose::kOther, stable_hash(keys), index);
      assign(points[index], keys, draw(distribution, stream), random);
    }
  }
  return points;
}

}  // namespace

std::vector<Settings> search_points(const std::optional<Field>& grid,
                                    const std::optional<Field>& random) {
  std::vector<Settings> points(1);
  if (grid) {
    require_few_options(*grid);
    for (const auto& [keys, values] : grid->members()) {
      points = product(points, axis_of(keys, values, *grid), *grid);
    }
  }
  if (random) points = product(points, random_points(*random), *random);
  // A setting keeps its name when the file's keys change places.
  for (Settings& point : points) std::ranges::stable_sort(point, {}, &Setting::key);
  return points;
}

}  // namespace harl::sweep
