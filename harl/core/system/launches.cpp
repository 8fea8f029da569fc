#include "harl/core/system/launches.hpp"

#include <cmath>
#include <utility>

#include "harl/core/system/thread_pool.hpp"

namespace harl {
namespace {

thread_local LaunchGroup* own_group = nullptr;

/// For one block at a time.
std::span<float> shared_memory(int bytes) {
  thread_local std::vector<float> memory;
  const size_t floats = (bytes + sizeof(float) - 1) / sizeof(float);
  if (memory.size() < floats) memory.resize(floats);
  return {memory.data(), floats};
}

void run_on_host(ThreadPool* pool, const Launch& launch) {
  const auto [blocks, shared_bytes] = launch.grid;
  int finished = 0;
  const auto run = [&](int index) {
    launch.run(launch.kernel.data(), {index, blocks, shared_memory(shared_bytes).data(),
                                      launch.attachments.data(), &finished, false});
  };
  if (pool != nullptr && blocks > 1) return pool->run(blocks, run);
  for (int index = 0; index < blocks; ++index) run(index);
}

/// What `run_blocks` does on a GPU.
void simulate(const Queue& queue, const Launch& launch, Grid grid, int runs, std::byte* packet) {
  const int64_t count = int64_t{grid.blocks} * runs;
  const bool backwards = gpu_launches().backwards;
  queue.simulate(count, [&](int64_t call) {
    const int64_t block = backwards ? count - 1 - call : call;
    PacketPart& part = reinterpret_cast<PacketPart*>(packet)[block / grid.blocks];
    const int index = static_cast<int>(block % grid.blocks);
    if (index >= part.blocks) return;
    const std::span<float> shared = shared_memory(grid.shared_bytes);
    std::ranges::fill(shared, NAN);
    launch.run(packet + part.kernel, {index, part.blocks, shared.data(), packet + part.attachments,
                                      &part.finished, backwards});
  });
}

/// They are all of one kernel.
void start_as_one(const Queue& queue, std::span<const Launch* const> launches) {
  std::vector<std::byte> packet(launches.size() * sizeof(PacketPart));
  size_t most_bytes = packet.size();
  for (const Launch* launch : launches) {
    most_bytes += launch->kernel.size() + launch->attachments.size() + 2 * Attachments::kAlignment;
  }
  packet.reserve(most_bytes);
  const auto append = [&](std::span<const std::byte> bytes) {
    constexpr size_t kAlignment = Attachments::kAlignment;
    const size_t offset = (packet.size() + kAlignment - 1) / kAlignment * kAlignment;
    packet.resize(offset + bytes.size());
    std::ranges::copy(bytes, packet.begin() + static_cast<int64_t>(offset));
    return static_cast<int64_t>(offset);
  };
  Grid grid;
  for (size_t run = 0; run < launches.size(); ++run) {
    const Launch& launch = *launches[run];
    const PacketPart part{append(launch.kernel), append(launch.attachments), launch.grid.blocks, 0};
    std::memcpy(&packet[run * sizeof part], &part, sizeof part);
    grid = {std::max(grid.blocks, part.blocks),
            std::max(grid.shared_bytes, launch.grid.shared_bytes)};
  }

  const int runs = static_cast<int>(launches.size());
  const auto start = [&](std::byte* address) {
    if (queue.simulate != nullptr) return simulate(queue, *launches[0], grid, runs, address);
    // A kernel's allowance of shared memory is the process's, and is set just before it starts.
    static std::mutex starting;
    const std::scoped_lock lock(starting);
    launches[0]->start(queue.cuda_device, grid, runs, address);
  };
  GpuLaunches& all = gpu_launches();
  ++all.count;
  all.upload != nullptr ? all.upload(queue, packet, start) : start(packet.data());
}

}  // namespace

GpuLaunches& gpu_launches() {
  static GpuLaunches all;
  return all;
}

void submit(const Queue& queue, const Launch& launch) {
  if (launch.grid.blocks == 0) return;
  if (queue.is_host()) return run_on_host(queue.pool, launch);
  if (queue.simulate == nullptr && launch.start == nullptr) {
    throw std::logic_error("a kernel that nvcc did not compile was launched on a GPU");
  }
  if (own_group != nullptr) return own_group->take(queue, launch);
  start_as_one(queue, std::array{&launch});
}

void LaunchGroup::together(FunctionRef<void()> work) {
  {
    std::unique_lock lock(mutex_);
    const int64_t round = round_;
    ++arrived_;
    begin_if_complete();
    changed_.wait(lock, [&] { return round_ != round; });
  }
  own_group = this;
  std::exception_ptr failure;
  try {
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  own_group = nullptr;
  change_working(-1);
  if (failure) std::rethrow_exception(failure);
}

void LaunchGroup::leave() {
  const std::scoped_lock lock(mutex_);
  --runs_;
  begin_if_complete();
}

void LaunchGroup::stand_aside(FunctionRef<void()> wait) {
  if (own_group != nullptr) own_group->change_working(-1);
  wait();
  if (own_group != nullptr) own_group->change_working(1);
}

void LaunchGroup::change_working(int change) {
  const std::scoped_lock lock(mutex_);
  working_ += change;
  launch_if_complete();
}

void LaunchGroup::take(const Queue& queue, const Launch& launch) {
  Request request{queue, launch};
  std::unique_lock lock(mutex_);
  requests_.push_back(&request);
  launch_if_complete();
  changed_.wait(lock, [&] { return request.is_queued; });
  if (request.failure) std::rethrow_exception(request.failure);
}

void LaunchGroup::begin_if_complete() {
  if (arrived_ < runs_) return;
  working_ = std::exchange(arrived_, 0);
  ++round_;
  changed_.notify_all();
}

void LaunchGroup::launch_if_complete() {
  if (std::ssize(requests_) < working_) return;
  while (!requests_.empty()) {
    const Request& first = *requests_.front();
    const auto like = std::ranges::partition(
        requests_, [&](const Request* other) { return other->launch.run != first.launch.run; });
    std::vector<const Launch*> launches;
    for (const Request* request : like) launches.push_back(&request->launch);
    std::exception_ptr failure;
    try {
      start_as_one(first.queue, launches);
    } catch (...) {
      failure = std::current_exception();
    }
    for (Request* request : like) {
      request->is_queued = true;
      request->failure = failure;
    }
    requests_.erase(like.begin(), like.end());
  }
  changed_.notify_all();
}

}  // namespace harl
