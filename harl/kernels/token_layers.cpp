#include "harl/kernels/token_layers.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "harl/kernels/token_layers.cpp"
#include <hwy/foreach_target.h>

#include "harl/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace harl::HWY_NAMESPACE {
namespace {

HWY_FLATTEN void gelu_all(ConstMatrix in, Matrix out, Matrix slopes) {
  constexpr float kDensityAtZero = std::numbers::inv_sqrtpi_v<float> / std::numbers::sqrt2_v<float>;
  for (int row = 0; row < in.rows; ++row) {
    for (int col = 0; col < in.cols; col += kLanes) {
      const Vector x = load(in[row] + col);
      const Vector density = all(kDensityAtZero) * bounded_exp(x * x * all(-0.5F));
      // The normal's tail, by formula 26.2.17 of Abramowitz and Stegun.
      const Vector t = all(1) / hn::MulAdd(hn::Abs(x), all(0.2316419F), all(1));
      Vector series = hn::MulAdd(t, all(1.330274429F), all(-1.821255978F));
      series = hn::MulAdd(series, t, all(1.781477937F));
      series = hn::MulAdd(series, t, all(-0.356563782F));
      series = hn::MulAdd(series, t, all(0.319381530F));
      const Vector tail = density * series * t;
      const Vector below = hn::IfThenElse(x < all(0), tail, all(1) - tail);
      store(x * below, out[row] + col);
      store(hn::MulAdd(x, density, below), slopes[row] + col);
    }
  }
}

void multiply_all(ConstMatrix a, ConstMatrix b, Matrix out) {
  for (int row = 0; row < out.rows; ++row) {
    for (int col = 0; col < out.cols; col += kLanes)
      store(load(a[row] + col) * load(b[row] + col), out[row] + col);
  }
}

void scale_all(ConstMatrix x, const float* scale, const float* shift, Matrix out) {
  for (int col = 0; col < out.cols; col += kLanes) {
    const Vector factor = load(scale + col);
    const Vector term = load(shift + col);
    for (int row = 0; row < out.rows; ++row)
      store(hn::MulAdd(load(x[row] + col), factor, term), out[row] + col);
  }
}

void unscale_all(ConstMatrix x, const float* scale, Matrix gradient, float* d_scale,
                 float* d_shift) {
  for (int col = 0; col < x.cols; col += kLanes) {
    const Vector factor = load(scale + col);
    Vector products = load(d_scale + col);
    Vector sums = load(d_shift + col);
    for (int row = 0; row < x.rows; ++row) {
      const Vector change = load(gradient[row] + col);
      products = hn::MulAdd(change, load(x[row] + col), products);
      sums += change;
      store(change * factor, gradient[row] + col);
    }
    store(products, d_scale + col);
    store(sums, d_shift + col);
  }
}

}  // namespace
}  // namespace harl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace harl {

HWY_EXPORT(gelu_all);
HWY_EXPORT(multiply_all);
HWY_EXPORT(scale_all);
HWY_EXPORT(unscale_all);

void gelu_and_slope(ConstMatrix x, Matrix out, Matrix slopes) {
  HWY_DYNAMIC_DISPATCH(gelu_all)(x, out, slopes);
}

void multiply_elements(ConstMatrix a, ConstMatrix b, Matrix out) {
  HWY_DYNAMIC_DISPATCH(multiply_all)(a, b, out);
}

void scale_and_shift(ConstMatrix x, const float* scale, const float* shift, Matrix out) {
  HWY_DYNAMIC_DISPATCH(scale_all)(x, scale, shift, out);
}

void scale_backward(ConstMatrix x, const float* scale, Matrix gradient, float* d_scale,
                    float* d_shift) {
  HWY_DYNAMIC_DISPATCH(unscale_all)(x, scale, gradient, d_scale, d_shift);
}

}  // namespace harl
#endif
