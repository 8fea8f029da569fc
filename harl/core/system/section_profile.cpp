#include "harl/core/system/section_profile.hpp"

#include <algorithm>
#include <ctime>
#include <utility>
#include <vector>

namespace harl {
namespace {

thread_local SectionProfile* newest = nullptr;

}  // namespace

double thread_seconds() {
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return static_cast<double>(used.tv_sec) + 1e-9 * static_cast<double>(used.tv_nsec);
}

SectionProfile::SectionProfile(int cores) : cores_(cores), outer_(std::exchange(newest, this)) {}

SectionProfile::~SectionProfile() { newest = outer_; }

SectionProfile* SectionProfile::active() { return newest; }

void SectionProfile::run(int count, FunctionRef<void(int)> task) {
  std::vector<double> busy(cores_);
  double start = thread_seconds();
  for (int index = 0; index < count; ++index) {
    task(index);
    const double end = thread_seconds();
    const double taken = end - std::exchange(start, end);
    *std::ranges::min_element(busy) += taken;
    seconds_ += taken;
  }
  modelled_seconds_ += std::ranges::max(busy);
}

}  // namespace harl
