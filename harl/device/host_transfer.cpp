#include "harl/device/host_transfer.hpp"

#include <cstring>
#include <stdexcept>
#include <utility>

#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>

#include "harl/device/gpu/copy_kernels.hpp"
#include "harl/device/gpu/gpu_device.hpp"
#include "harl/device/gpu/platform.hpp"

namespace harl {
namespace {

bool is_elsewhere(const AnyArray& array) {
  return array.storage->device != nullptr && !array.storage->is_lent;
}

}  // namespace

HostTransfer& HostTransfer::add(const AnyArray& array, Range steps) {
  const size_t step = array.step_bytes();
  if (!is_elsewhere(array) || step == 0 || steps.size() == 0) return *this;
  const at::Tensor& storage = gpu::storage_of(array);
  if (steps.end > storage.size(0)) throw std::logic_error("a transfer reaches beyond an array");
  return add_bytes(static_cast<const std::byte*>(array.host) + steps.begin * step,
                   gpu::pointer<std::byte>(storage) + steps.begin * step, steps.size() * step);
}

HostTransfer& HostTransfer::add(const AnyArray& array) {
  if (!is_elsewhere(array)) return *this;
  return add(array, {0, static_cast<int>(gpu::storage_of(array).size(0))});
}

HostTransfer& HostTransfer::add_all(const AnyArrays& arrays) {
  for (const AnyArray& array : arrays) add(array);
  return *this;
}

HostTransfer& HostTransfer::add_all(const AnyArrays& arrays, Range steps) {
  for (const AnyArray& array : arrays) add(array, steps);
  return *this;
}

HostTransfer& HostTransfer::add_bytes(const void* host, void* device, size_t bytes) {
  if (bytes == 0) return *this;
  pieces_.push_back(
      {static_cast<std::byte*>(const_cast<void*>(host)), static_cast<std::byte*>(device), bytes});
  bytes_ += static_cast<int64_t>(bytes);
  return *this;
}

void HostTransfer::move_pieces(const at::Tensor& packed, bool unpack) const {
  std::vector<gpu::Copy> copies;
  auto* place = gpu::pointer<std::byte>(packed);
  for (const Piece& piece : pieces_) {
    copies.push_back(unpack ? gpu::Copy{place, piece.device, piece.bytes}
                            : gpu::Copy{piece.device, place, piece.bytes});
    place += piece.bytes;
  }
  gpu::launch_copies(gpu::queue(), copies);
}

void HostTransfer::upload() const {
  if (pieces_.empty()) return;
  const at::Tensor staged = at::empty({bytes_}, at::kByte);
  auto* place = staged.data_ptr<uint8_t>();
  for (const Piece& piece : pieces_) {
    std::memcpy(place, piece.host, piece.bytes);
    place += piece.bytes;
  }
  move_pieces(gpu::gpu_device().upload(staged), true);
}

void HostTransfer::download() const {
  if (pieces_.empty()) return;
  const at::Tensor packed = at::empty({bytes_}, at::device(gpu::device()).dtype(at::kByte));
  move_pieces(packed, false);
  const at::Tensor staged = gpu::gpu_device().download(packed);
  const auto* place = staged.const_data_ptr<uint8_t>();
  for (const Piece& piece : pieces_) {
    std::memcpy(piece.host, place, piece.bytes);
    place += piece.bytes;
  }
}

void HostTransfer::around(const Archive& archive, FunctionRef<void()> serialize) const {
  download();  // Also before a restore, which may leave parts as they are.
  serialize();
  if (archive.restoring()) upload();
}

HostLoan::HostLoan(AnyArrays arrays) : arrays_(std::move(arrays)) {
  std::erase_if(arrays_, std::not_fn(is_elsewhere));
  transfer_.add_all(arrays_).download();
  mark(true);
}

void HostLoan::hand_back() {
  transfer_.upload();
  mark(false);
}

void HostLoan::mark(bool is_lent) const {
  for (const AnyArray& array : arrays_) array.storage->is_lent = is_lent;
}

}  // namespace harl
