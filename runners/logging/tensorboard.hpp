// The bytes of a TensorBoard event file: TFRecord frames around `tensorflow.Event` messages.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "harl/core/util/metrics.hpp"
#include "runners/logging/action_histograms.hpp"

namespace harl {

/// The record that a file starts with. Times are seconds since 1970.
std::string version_record(double wall_time);
/// Histograms that have counted nothing are left out.
std::string summary_record(double wall_time, int64_t step, const Metrics& metrics,
                           std::span<const Histogram> histograms);

/// The length of the whole records at the start of a file that may have been cut short.
size_t whole_records(std::string_view content);

}  // namespace harl
