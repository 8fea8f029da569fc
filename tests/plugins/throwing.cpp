#include <cstdlib>
#include <stdexcept>

namespace {

int read_table() {
  // NOLINTNEXTLINE(bugprone-std-exception-baseclass): a plugin may throw anything.
  if (std::getenv("THROW_A_NUMBER") != nullptr) throw 7;
  throw std::runtime_error("table.csv is missing");
}

[[maybe_unused]] const int kTable = read_table();

}  // namespace
