// All of libharl_mpi.so.
#include <algorithm>
#include <cstdint>

#include <mpi.h>

#include "runners/ranks/mpi_ranks.hpp"

namespace harl {
namespace {

/// MPI counts in `int`s.
constexpr size_t kMostAtOnce = size_t{1} << 28U;

/// Calls `transfer(data, count)` on the values, in pieces.
template <class T, class Transfer>
void in_pieces(std::span<T> values, const Transfer& transfer) {
  for (size_t first = 0; first < values.size(); first += kMostAtOnce) {
    transfer(values.data() + first, static_cast<int>(std::min(kMostAtOnce, values.size() - first)));
  }
}

/// MPI's default error handler ends the job, so no call's status is checked.
class World : public MpiRanks {
 public:
  World() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
  }
  ~World() override { MPI_Finalize(); }
  World(const World&) = delete;
  World& operator=(const World&) = delete;

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  void abort(int status) const override { MPI_Abort(MPI_COMM_WORLD, status); }

  void sum_in_place(std::span<float> values) const override { add_up(values, MPI_FLOAT); }
  void sum_in_place(std::span<double> values) const override { add_up(values, MPI_DOUBLE); }

  std::vector<std::string> gather(std::string_view own) const override {
    const uint64_t own_size = own.size();
    std::vector<uint64_t> sizes(size_);
    MPI_Allgather(&own_size, 1, MPI_UINT64_T, sizes.data(), 1, MPI_UINT64_T, MPI_COMM_WORLD);
    std::vector<std::string> all;
    for (int sender = 0; sender < size_; ++sender) {
      all.push_back(sender == rank_ ? std::string(own) : std::string(sizes[sender], '\0'));
      in_pieces(std::span(all.back()), [&](char* data, int count) {
        MPI_Bcast(data, count, MPI_BYTE, sender, MPI_COMM_WORLD);
      });
    }
    return all;
  }

 private:
  template <class T>
  static void add_up(std::span<T> values, MPI_Datatype type) {
    in_pieces(values, [&](T* data, int count) {
      MPI_Allreduce(MPI_IN_PLACE, data, count, type, MPI_SUM, MPI_COMM_WORLD);
    });
  }

  int rank_ = 0;
  int size_ = 1;
};

}  // namespace
}  // namespace harl

extern "C" harl::MpiRanks* harl_start_mpi() { return new harl::World(); }
