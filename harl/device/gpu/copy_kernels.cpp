#include "harl/device/gpu/copy_kernels.hpp"

#include "harl/device/gpu/argument_table.hpp"

namespace harl::gpu {
namespace {

/// A copy, and where its bytes begin among those of its table.
struct Segment {
  const std::byte* from;
  std::byte* to;
  int64_t begin;
};

using Segments = Table<Segment, 128>;
using Arrays = Table<std::byte*, 128>;

/// A thread for each byte, so that neighbours touch neighbouring memory whatever the alignment.
struct CopyKernel {
  HARL_PORTABLE void operator()(int64_t index) const {
    const int64_t byte = segments.items[0].begin + index;
    int low = 0;
    for (int high = segments.count; high - low > 1;) {
      const int middle = (low + high) / 2;
      (segments.items[middle].begin <= byte ? low : high) = middle;
    }
    const Segment& segment = segments.items[low];
    segment.to[byte - segment.begin] = segment.from[byte - segment.begin];
  }

  Segments segments;
};

/// A thread for each word of the matrix.
template <class Word>
struct RowKernel {
  HARL_PORTABLE void operator()(int64_t index) const {
    const Step step = steps[index / width];
    std::byte* const* array = arrays.find(step.track);
    const int t = step.t + delay;
    if (array == nullptr || (scatters && (step.padding || t >= array_steps))) return;
    const int64_t row = int64_t{t} * envs + step.env;
    Word& stored = reinterpret_cast<Word*>(*array)[row * width + index % width];
    if (scatters) {
      stored = matrix[index];
    } else {
      matrix[index] = stored;
    }
  }

  StepList steps;
  Arrays arrays;
  int array_steps;
  int envs;
  int64_t width;
  Word* matrix;
  int delay;
  bool scatters;
};

template <class Word>
void launch_rows(const Queue& queue, const RowCopy& copy, bool scatters) {
  const auto width = static_cast<int64_t>(copy.row_bytes / sizeof(Word));
  for (const Arrays& arrays : Arrays::cut(copy.arrays)) {
    launch(queue, copy.steps.rows * width,
           RowKernel<Word>{copy.steps, arrays, copy.array_steps, copy.envs, width,
                           reinterpret_cast<Word*>(copy.matrix), copy.delay, scatters});
  }
}

void launch_rows(const Queue& queue, const RowCopy& copy, bool scatters) {
  if (copy.row_bytes % 4 == 0) return launch_rows<uint32_t>(queue, copy, scatters);
  launch_rows<uint8_t>(queue, copy, scatters);
}

}  // namespace

void launch_copies(const Queue& queue, std::span<const Copy> copies) {
  std::vector<Segment> segments;
  int64_t begin = 0;
  for (const Copy& copy : copies) {
    segments.push_back({copy.from, copy.to, begin});
    begin += static_cast<int64_t>(copy.bytes);
  }
  for (const Segments& table : Segments::cut(segments)) {
    const size_t next = table.first + table.count;
    const int64_t end = next < segments.size() ? segments[next].begin : begin;
    launch(queue, end - table.items[0].begin, CopyKernel{table});
  }
}

void launch_gather(const Queue& queue, const RowCopy& copy) { launch_rows(queue, copy, false); }
void launch_scatter(const Queue& queue, const RowCopy& copy) { launch_rows(queue, copy, true); }

}  // namespace harl::gpu
