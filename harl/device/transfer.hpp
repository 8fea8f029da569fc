// Every copy between the host and the GPU is made here, through pinned memory, and is counted.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "harl/core/util/archive.hpp"
#include "harl/core/util/range.hpp"
#include "harl/device/gpu/device_vector.hpp"
#include "harl/device/mirror.hpp"

namespace harl::gpu {

/// Any number of pieces of memory that cross in one copy.
class Transfer {
 public:
  /// Some steps of an array and of its mirror.
  Transfer& add(const AnyArray& array, Range steps);
  /// As many steps as the mirror has.
  Transfer& add(const AnyArray& array);
  template <class T>
  Transfer& add(DeviceVector<T>& twin) {
    return add_bytes(twin.host().data(), twin.device(), twin.host().size_bytes());
  }

  /// It does not wait, and the host's memory may be changed at once.
  void upload() const;
  /// It waits for all that the GPU has been given.
  void download() const;

  /// Surrounds `serialize`, which saves or restores the host's side of these pieces.
  void around(const Archive& archive, FunctionRef<void()> serialize) const;

 private:
  struct Piece {
    std::byte* host;
    std::byte* device;
    size_t bytes;
  };

  Transfer& add_bytes(const void* host, void* device, size_t bytes);
  void move_pieces(const at::Tensor& packed, bool unpack) const;

  std::vector<Piece> pieces_;
  int64_t bytes_ = 0;
};

/// A copy of a CPU tensor on the GPU. It does not wait.
at::Tensor upload(const at::Tensor& tensor);
/// The same for plain bytes.
at::Tensor upload(std::span<const std::byte> bytes);
/// A copy of a GPU tensor on the CPU, or a CPU tensor itself.
at::Tensor download(const at::Tensor& tensor);
/// The elements of a tensor on any device.
std::vector<double> read(const at::Tensor& tensor);

/// While one exists, what this thread asks of `read_later` is put off until `finish`.
class Readings {
 public:
  using Use = std::function<void(std::span<const double>)>;

  Readings();
  ~Readings();
  Readings(const Readings&) = delete;
  Readings& operator=(const Readings&) = delete;

  /// Reads everything in one download, and calls the uses in the order of asking.
  void finish();

 private:
  friend void read_later(const at::Tensor& tensor, Use use);

  std::vector<at::Tensor> tensors_;
  std::vector<Use> uses_;
  Readings* outer_;
};

/// Calls `use` with the elements that a tensor has now. For a CPU tensor that happens at once.
void read_later(const at::Tensor& tensor, Readings::Use use);

}  // namespace harl::gpu
