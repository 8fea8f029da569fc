#include "harl/device/transfer.hpp"

#include <atomic>
#include <cstring>

#include <ATen/core/Tensor.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>
#include <c10/core/DeviceGuard.h>

#include "harl/device/gpu/copy_kernels.hpp"

namespace harl::gpu {
namespace {

using at::Tensor;

thread_local Readings* open_readings = nullptr;

/// Each copy takes a new one. LibTorch keeps a pool of them, and hands none out again before the
/// copies that use it are done, so the host never writes over a copy that is still queued.
Tensor pinned(at::IntArrayRef shape, at::ScalarType type = at::kByte) {
  const c10::DeviceGuard current(device());
  return at::empty(shape, at::TensorOptions(type).pinned_memory(true));
}

Tensor send(const Tensor& staged) {
  ++std::atomic_ref(traffic().uploads);
  return at::empty(staged.sizes(), at::device(device()).dtype(staged.scalar_type()))
      .copy_(staged, /*non_blocking=*/true);
}

}  // namespace

Transfer& Transfer::add(const AnyArray& array, Range steps) {
  const size_t step = array.step_bytes();
  if (step == 0 || steps.size() == 0) return *this;
  const Tensor& twin = mirror(array);
  if (steps.end > twin.size(0)) throw std::logic_error("a transfer reaches beyond a mirror");
  return add_bytes(static_cast<const std::byte*>(array.host) + steps.begin * step,
                   pointer<std::byte>(twin) + steps.begin * step, steps.size() * step);
}

Transfer& Transfer::add(const AnyArray& array) {
  return add(array, {0, static_cast<int>(mirror(array).size(0))});
}

Transfer& Transfer::add_bytes(const void* host, void* device, size_t bytes) {
  if (bytes == 0) return *this;
  pieces_.push_back(
      {static_cast<std::byte*>(const_cast<void*>(host)), static_cast<std::byte*>(device), bytes});
  bytes_ += static_cast<int64_t>(bytes);
  return *this;
}

void Transfer::move_pieces(const Tensor& packed, bool unpack) const {
  std::vector<Copy> copies;
  auto* place = pointer<std::byte>(packed);
  for (const Piece& piece : pieces_) {
    copies.push_back(unpack ? Copy{place, piece.device, piece.bytes}
                            : Copy{piece.device, place, piece.bytes});
    place += piece.bytes;
  }
  launch_copies(queue(), copies);
}

void Transfer::upload() const {
  if (pieces_.empty()) return;
  const Tensor staged = pinned({bytes_});
  auto* place = staged.data_ptr<uint8_t>();
  for (const Piece& piece : pieces_) {
    std::memcpy(place, piece.host, piece.bytes);
    place += piece.bytes;
  }
  move_pieces(send(staged), true);
}

void Transfer::download() const {
  if (pieces_.empty()) return;
  const Tensor packed = at::empty({bytes_}, at::device(device()).dtype(at::kByte));
  move_pieces(packed, false);
  const Tensor staged = gpu::download(packed);
  const auto* place = staged.const_data_ptr<uint8_t>();
  for (const Piece& piece : pieces_) {
    std::memcpy(piece.host, place, piece.bytes);
    place += piece.bytes;
  }
}

void Transfer::around(const Archive& archive, FunctionRef<void()> serialize) const {
  download();  // Also before a restore, which may leave parts as they are.
  serialize();
  if (archive.restoring()) upload();
}

Tensor upload(const Tensor& tensor) {
  return send(pinned(tensor.sizes(), tensor.scalar_type()).copy_(tensor));
}

Tensor upload(std::span<const std::byte> bytes) {
  const Tensor staged = pinned({std::ssize(bytes)});
  if (!bytes.empty()) std::memcpy(staged.data_ptr(), bytes.data(), bytes.size());
  return send(staged);
}

Tensor download(const Tensor& tensor) {
  if (tensor.is_cpu()) return tensor;
  ++std::atomic_ref(traffic().downloads);
  return pinned(tensor.sizes(), tensor.scalar_type()).copy_(tensor.detach());
}

std::vector<double> read(const Tensor& tensor) {
  const Tensor host = download(tensor.detach()).to(at::kDouble).contiguous();
  const auto* first = host.const_data_ptr<double>();
  return {first, first + host.numel()};
}

Readings::Readings() : outer_(std::exchange(open_readings, this)) {}

Readings::~Readings() { open_readings = outer_; }

void Readings::finish() {
  const std::vector<Tensor> tensors = std::exchange(tensors_, {});
  const std::vector<Use> uses = std::exchange(uses_, {});
  if (tensors.empty()) return;
  const std::vector<double> all = read(at::cat(tensors));
  std::span<const double> rest = all;
  for (size_t index = 0; index < uses.size(); ++index) {
    uses[index](rest.first(tensors[index].numel()));
    rest = rest.subspan(tensors[index].numel());
  }
}

void read_later(const Tensor& tensor, Readings::Use use) {
  if (tensor.is_cpu() || open_readings == nullptr) return use(read(tensor));
  open_readings->tensors_.push_back(
      tensor.detach().to(at::kDouble, /*non_blocking=*/false, /*copy=*/true).reshape({-1}));
  open_readings->uses_.push_back(std::move(use));
}

}  // namespace harl::gpu
