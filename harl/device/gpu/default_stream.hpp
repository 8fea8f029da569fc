#pragma once

#include <c10/core/StreamGuard.h>

#include "harl/device/gpu/platform.hpp"

namespace harl::gpu {

/// While it lasts, this thread's operators and copies join the GPU's default stream, where kernels
/// run. The program may have chosen another, which would not wait for them.
class OnDefaultStream {
 private:
  c10::StreamGuard guard_{c10::Stream(c10::Stream::DEFAULT, device())};
};

}  // namespace harl::gpu
