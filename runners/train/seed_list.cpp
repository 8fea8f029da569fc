#include "runners/train/seed_list.hpp"

#include <algorithm>
#include <charconv>
#include <optional>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"

namespace harl {
namespace {

constexpr int64_t kMostSeeds = 1000;

std::optional<int64_t> to_seed(std::string_view word) {
  const std::string_view digits = trimmed(word);
  int64_t seed = 0;
  const auto result = std::from_chars(digits.begin(), digits.end(), seed);
  if (result.ec != std::errc() || result.ptr != digits.end()) return std::nullopt;
  return seed;
}

}  // namespace

std::vector<int64_t> parse_seeds(std::string_view list) {
  const auto refusal = [&](const std::string& reason) {
    return ConfigError(text("seeds is {}; {}", in_quotes(list), reason));
  };
  std::vector<int64_t> seeds;
  for (const std::string& part : split(list, ',')) {
    const std::vector<std::string> ends = split(part, '-');
    const std::optional<int64_t> first = to_seed(ends.front());
    const std::optional<int64_t> last = to_seed(ends.back());
    if (ends.size() > 2 || !first || !last) {
      throw refusal("it must be whole numbers of at least 0 and ranges of them, as 1-8 or 3,5,9");
    }
    if (*last < *first) throw refusal(text("the range {}-{} is reversed", *first, *last));
    if (*last - *first >= kMostSeeds - std::ssize(seeds)) {
      throw refusal(text("one process trains at most {}, and a sweep more", kMostSeeds));
    }
    for (int64_t step = 0; step <= *last - *first; ++step) seeds.push_back(*first + step);
  }
  std::ranges::sort(seeds);
  if (const auto twice = std::ranges::adjacent_find(seeds); twice != seeds.end()) {
    throw refusal(text("it has {} twice", *twice));
  }
  return seeds;
}

std::string describe_seeds(std::span<const int64_t> seeds) {
  std::vector<std::string> ranges;
  for (size_t first = 0, last = 0; first < seeds.size(); first = ++last) {
    while (last + 1 < seeds.size() && seeds[last + 1] - 1 == seeds[last]) ++last;
    ranges.push_back(last == first ? text("{}", seeds[first])
                                   : text("{}-{}", seeds[first], seeds[last]));
  }
  return (seeds.size() == 1 ? "seed " : "seeds ") + join(ranges, ",");
}

}  // namespace harl
