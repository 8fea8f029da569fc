#include "runners/logging/tensorboard.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <ranges>

#include <boost/crc.hpp>

#include "runners/storage/protobuf.hpp"

namespace harl {
namespace {

// Event.wall_time, .step, .file_version and .summary; Summary.value; Value.tag, .simple_value and
// .histo.
constexpr unsigned kWallTime = 1;
constexpr unsigned kStep = 2;
constexpr unsigned kFileVersion = 3;
constexpr unsigned kSummary = 5;
constexpr unsigned kValue = 1;
constexpr unsigned kTag = 1;
constexpr unsigned kSimpleValue = 2;
constexpr unsigned kHistogram = 5;
// HistogramProto.
constexpr unsigned kMin = 1;
constexpr unsigned kMax = 2;
constexpr unsigned kCount = 3;
constexpr unsigned kSum = 4;
constexpr unsigned kSumOfSquares = 5;
constexpr unsigned kUpperEdges = 6;
constexpr unsigned kCounts = 7;

uint32_t masked_crc32c(std::string_view bytes) {
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return std::rotr(static_cast<uint32_t>(crc.checksum()), 15) + 0xA282EAD8;
}

std::string framed(const ProtoMessage& event) {
  std::string record;
  append_number<uint64_t>(record, event.bytes().size());
  append_number(record, masked_crc32c(record));
  record += event.bytes();
  append_number(record, masked_crc32c(event.bytes()));
  return record;
}

/// TensorBoard drops the empty buckets at both ends, and takes `min` and `max` for the outer edges
/// of the rest. At least one bucket must have a count.
void write_histogram(const Histogram& histogram, ProtoMessage& out) {
  const std::vector<double>& counts = histogram.counts;
  const auto used = [](double count) { return count > 0; };
  std::vector<double> upper_edges(counts.size());
  for (size_t i = 0; i < counts.size(); ++i) upper_edges[i] = histogram.edge(i + 1);
  const size_t begin = std::ranges::find_if(counts, used) - counts.begin();
  const size_t end = counts.rend() - std::ranges::find_if(std::views::reverse(counts), used);
  out.real(kMin, histogram.edge(begin))
      .real(kMax, histogram.edge(end))
      .real(kCount, std::reduce(counts.begin(), counts.end()))
      .real(kSum, histogram.sum)
      .real(kSumOfSquares, histogram.sum_of_squares)
      .packed<double>(kUpperEdges, upper_edges)
      .packed<double>(kCounts, counts);
}

}  // namespace

size_t whole_records(std::string_view content) {
  constexpr size_t kFrame = 16;  // The length, and two CRCs.
  size_t whole = 0;
  while (content.size() - whole >= kFrame) {
    const auto length = ByteReader(content.substr(whole)).number<uint64_t>();
    if (length > content.size() - whole - kFrame) break;
    whole += kFrame + length;
  }
  return whole;
}

std::string version_record(double wall_time) {
  return framed(ProtoMessage().real(kWallTime, wall_time).string(kFileVersion, "brain.Event:2"));
}

std::string summary_record(double wall_time, int64_t step, const Metrics& metrics,
                           std::span<const Histogram> histograms) {
  ProtoMessage summary;
  ProtoMessage value;
  for (const auto& [name, number] : metrics) {
    value.clear().string(kTag, name).real(kSimpleValue, static_cast<float>(number));
    summary.nested(kValue, value);
  }
  ProtoMessage buckets;
  for (const Histogram& histogram : histograms) {
    if (std::ranges::max(histogram.counts) == 0) continue;
    write_histogram(histogram, buckets.clear());
    summary.nested(kValue, value.clear().string(kTag, histogram.name).nested(kHistogram, buckets));
  }
  return framed(
      ProtoMessage().real(kWallTime, wall_time).integer(kStep, step).nested(kSummary, summary));
}

}  // namespace harl
