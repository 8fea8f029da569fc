// The bytes of a TensorBoard event file: TFRecord frames around `tensorflow.Event` messages. The
// four fields that scalars need are encoded here, which spares the build a schema compiler.
#pragma once

#include <cstdint>
#include <string>

#include "harl/core/figures.hpp"

namespace harl {

/// The record that a file starts with. Times are seconds since 1970.
std::string version_record(double wall_time);
std::string scalars_record(double wall_time, int64_t step, const Figures& figures);

/// The length of the whole records at the start of a file that may have been cut short.
size_t whole_records(std::string_view content);

}  // namespace harl
