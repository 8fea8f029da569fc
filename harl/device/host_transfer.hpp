// Copies between arrays' memory on the host and on their device. For arrays that live on the host
// there is nothing to do, so callers need not know which they have.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "harl/core/util/archive.hpp"
#include "harl/core/util/range.hpp"
#include "harl/device/device.hpp"
#include "harl/device/gpu/device_vector.hpp"

namespace harl {

/// Any number of pieces of memory that cross in one copy.
class HostTransfer {
 public:
  HostTransfer& add(const AnyArray& array, Range steps);
  /// As many steps as the device has room for.
  HostTransfer& add(const AnyArray& array);
  HostTransfer& add_all(const AnyArrays& arrays);
  HostTransfer& add_all(const AnyArrays& arrays, Range steps);
  template <class T>
  HostTransfer& add(gpu::DeviceVector<T>& values) {
    return add_bytes(values.host().data(), values.device(), values.host().size_bytes());
  }
  HostTransfer& add_bytes(const void* host, void* device, size_t bytes);

  /// It does not wait, and the host's memory may be changed at once.
  void upload() const;
  /// It waits for all that the device has been given.
  void download() const;
  /// Surrounds `serialize`, which saves or restores the host's side of these pieces.
  void around(const Archive& archive, FunctionRef<void()> serialize) const;

 private:
  struct Piece {
    std::byte* host;
    std::byte* device;
    size_t bytes;
  };

  void move_pieces(const at::Tensor& packed, bool unpack) const;

  std::vector<Piece> pieces_;
  int64_t bytes_ = 0;
};

/// The adapter for users' code that reads and writes arrays by element. While it lasts, the arrays
/// live on the host, for that code and for all that it calls.
class HostLoan {
 public:
  explicit HostLoan(AnyArrays arrays);
  /// Without `hand_back`, what was changed is lost.
  ~HostLoan() { mark(false); }
  HostLoan(const HostLoan&) = delete;
  HostLoan& operator=(const HostLoan&) = delete;

  void hand_back();

 private:
  void mark(bool is_lent) const;

  AnyArrays arrays_;
  HostTransfer transfer_;
};

}  // namespace harl
