#include "harl/critics/value_fitting.hpp"

#include <cmath>
#include <memory>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"
#include "harl/device/totals.hpp"

namespace harl {
namespace {

std::vector<Series> series_of(std::span<const CriticBuffer> buffers,
                              StepArray<float> CriticBuffer::* array) {
  std::vector<Series> series;
  for (const CriticBuffer& buffer : buffers) {
    series.push_back({view_of(buffer.*array).data, view_of(buffer.own_steps).data});
  }
  return series;
}

template <class T>
at::Tensor upload_as(at::ScalarType type, const T& value, const ComputeDevice& device) {
  return device.upload_bytes(std::as_bytes(std::span(&value, 1))).view(type);
}

}  // namespace

ValueFitting::ValueFitting(Critic& critic, std::span<const CriticBuffer> buffers)
    : critic_(critic),
      network_(critic.network()),
      buffers_(buffers),
      normalizer_(upload_as(at::kFloat, critic.normalizer_.value_or(ValueNorm()),
                            ComputeDevice::of(network_.compute()))),
      scale_(upload_as(at::kDouble, ValueScale(), ComputeDevice::of(network_.compute()))) {
  critic.metrics_ = {};
}

const Loss& ValueFitting::loss_on(const Batch& batch, bool repeats) {
  if (critic_.normalizer_) {
    if (!repeats) totals_ = total_returns(batch);
    launch_update(network_.queue(), static_cast<ValueNorm*>(normalizer_.data_ptr()),
                  static_cast<const Totals*>(totals_.const_data_ptr()),
                  static_cast<ValueScale*>(scale_.data_ptr()));
  }
  int64_t count = std::ssize(batch.sequences);
  if (network_.architecture().chunk_length > 1) {
    for (const Sequence& sequence : batch.sequences) count += sequence.length - 1;
  }
  const ValueLoss& standard = standard_.emplace(
      critic_.rules_, buffers_, scale_, static_cast<int64_t>(network_.compute().ranks.sum(count)));
  if (!critic_.custom_loss_) return standard;
  return custom_.emplace(standard, critic_.custom_loss_, critic_.owner_);
}

std::function<void(double)> ValueFitting::logger() const {
  return [&critic = critic_](double loss) { critic.metrics_.add({{"value_loss", loss}}); };
}

void ValueFitting::finish() {
  network_.compute().readings.ask_for_final(
      normalizer_, [&critic = critic_](std::span<const double> numbers) {
        if (!critic.normalizer_) return;
        // Returns too large to square would otherwise ruin it unnoticed.
        const double deviation =
            critic.normalizer_.emplace(numbers[0], numbers[1], numbers[2]).scale().deviation;
        if (!std::isfinite(deviation))
          throw NonFiniteError(text("the loss of {} is {}", critic.owner_, deviation));
      });
  measure_fit();
}

at::Tensor ValueFitting::total_returns(const Batch& batch) const {
  return totals_over_ranks(buffers_[0].returns, network_.compute().ranks, [&](Totals* totals) {
    launch_totals(network_.queue(), series_of(buffers_, &CriticBuffer::returns), buffers_[0].envs(),
                  batch.sequences, totals);
  });
}

void ValueFitting::measure_fit() {
  Compute& compute = network_.compute();
  const auto read_variance = [&](StepArray<float> CriticBuffer::* array,
                                 std::function<void(double)> use) {
    const StepArray<float>& first = buffers_[0].*array;
    const at::Tensor totals = totals_over_ranks(first, compute.ranks, [&](Totals* own) {
      launch_totals(network_.queue(), series_of(buffers_, array),
                    static_cast<int64_t>(first.size()), own);
    });
    compute.readings.ask_for_final(totals, [use = std::move(use)](std::span<const double> numbers) {
      use(Totals{numbers[0], numbers[1], numbers[2]}.variance());
    });
  };
  const auto whole = std::make_shared<double>();
  read_variance(&CriticBuffer::returns, [whole](double variance) { *whole = variance; });
  read_variance(&CriticBuffer::advantages, [&critic = critic_, whole](double unexplained) {
    critic.metrics_.add({{"explained_variance", *whole > 0 ? 1 - unexplained / *whole : 0}});
  });
}

}  // namespace harl
