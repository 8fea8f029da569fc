// The blocking and indexing of a `Product`, whatever its elements are. `Step::add(left, right,
// sum)` is one step along k in every lane. The include guard toggles with Highway's target.
#if defined(HARL_KERNELS_PRODUCT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef HARL_KERNELS_PRODUCT_INL
#undef HARL_KERNELS_PRODUCT_INL
#else
#define HARL_KERNELS_PRODUCT_INL
#endif

#include <array>

#include "harl/core/util/range.hpp"
#include "harl/kernels/product.hpp"
#include "harl/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace harl::HWY_NAMESPACE {

// A block of C stays in registers: 12 of 16, or 24 of 32.
constexpr int kBlockRows = 6;
constexpr int kBlockVectors = HWY_ARCH_ARM_A64 || kLanes == 16 ? 4 : 2;

template <class Step, Product::Layout kLayout>
class BlockedProduct {
 public:
  static void run(const Product& whole) {
    static const int deepest = deepest_slice(kBlockVectors * kLanes);
    // Two blocks of rows use B too few times to pay for storing and loading C in between.
    const int slices = whole.m <= 2 * kBlockRows ? 1 : divide_up(whole.k, deepest);
    Product p = whole;
    for (int slice = 0; slice < slices && whole.m > 0; ++slice) {
      const Range depth = even_part(whole.k, slices, slice);
      p.k = depth.size();
      p.a = whole.a + depth.begin * a_depth_stride(p);
      p.b = whole.b + depth.begin * b_depth_stride(p);
      for (int col = 0; col < p.n; col += kBlockVectors * kLanes) {
        columns<kBlockVectors>(p, col, divide_up(p.n - col, kLanes));
      }
      p.start = p.c;
      p.start_stride = p.c_stride;
    }
  }

 private:
  // Each layout has two constant strides, which spare the inner loop some instructions.
  static constexpr bool kPacked = kLayout == Product::Layout::kPacked;
  static std::ptrdiff_t a_row_stride(const Product& p) { return kPacked ? p.a_stride : 1; }
  static std::ptrdiff_t a_depth_stride(const Product& p) { return kPacked ? 1 : p.a_stride; }
  static std::ptrdiff_t b_depth_stride(const Product& p) {
    return kPacked ? kPanelWidth : p.b_stride;
  }
  static std::ptrdiff_t b_offset(const Product& p, size_t col) {
    return kPacked ? col / kPanelWidth * p.b_stride + col % kPanelWidth : col;
  }

  template <int kRows, int kVectors>
  HWY_NOINLINE static void block(const Product& p, int row, int col) {
    std::array<std::array<Vector, kVectors>, kRows> sums;
    HWY_UNROLL(6) for (int i = 0; i < kRows; ++i) {
      HWY_UNROLL(4) for (int j = 0; j < kVectors; ++j) {
        sums[i][j] =
            p.start ? load(p.start + (row + i) * p.start_stride + col + j * kLanes) : all(0);
      }
    }

    const float* a = p.a + row * a_row_stride(p);
    const float* b = p.b + b_offset(p, col);
    HWY_UNROLL(2) for (int depth = p.k; depth > 0; --depth) {
      std::array<Vector, kVectors> right;
      HWY_UNROLL(4) for (int j = 0; j < kVectors; ++j) right[j] = load(b + b_offset(p, j * kLanes));
      HWY_UNROLL(6) for (int i = 0; i < kRows; ++i) {
        const Vector left = all(a[i * a_row_stride(p)]);
        HWY_UNROLL(4) for (int j = 0; j < kVectors; ++j) {
          sums[i][j] = Step::add(left, right[j], sums[i][j]);
        }
      }
      a += a_depth_stride(p);
      b += b_depth_stride(p);
    }

    float* c = p.c + row * p.c_stride + col;
    const std::ptrdiff_t c_stride = p.c_stride;
    HWY_UNROLL(6) for (int i = 0; i < kRows; ++i) {
      HWY_UNROLL(4)
      for (int j = 0; j < kVectors; ++j) store(sums[i][j], c + i * c_stride + j * kLanes);
    }
  }

  /// Rows are shared out evenly (25 as five blocks of 5), since a block of few rows has too few
  /// independent sums to keep the multiply-add units busy.
  template <int kVectors>
  static void columns(const Product& p, int col, int vectors) {
    if constexpr (kVectors > 1) {
      if (vectors < kVectors) return columns<kVectors - 1>(p, col, vectors);
    }
    static constexpr std::array kBlocks = {&block<1, kVectors>, &block<2, kVectors>,
                                           &block<3, kVectors>, &block<4, kVectors>,
                                           &block<5, kVectors>, &block<6, kVectors>};
    const int blocks = divide_up(p.m, kBlockRows);
    const int fewest = p.m / blocks;
    const int fuller_blocks = p.m % blocks;
    for (int index = 0, row = 0; index < blocks; ++index) {
      const int rows = fewest + (index < fuller_blocks ? 1 : 0);
      kBlocks[rows - 1](p, row, col);
      row += rows;
    }
  }
};

template <class Step>
void multiply_by(const Product& product) {
  using enum Product::Layout;
  product.layout == kPacked ? BlockedProduct<Step, kPacked>::run(product)
                            : BlockedProduct<Step, kTransposed>::run(product);
}

}  // namespace harl::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
