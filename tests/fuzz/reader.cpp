// Feeds any bytes to the reader that FROND_READER names. They must be refused as a bad file, with a
// printable message, or give a well-formed matrix.
#include <sys/mman.h>
#include <unistd.h>
#include <frond/error.hpp>
#include <frond/io.hpp>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <functional>

#include "io/entries.hpp"

namespace {

using namespace frond::detail::io;
using Complex = std::complex<double>;

// Assembling more takes long and finds nothing new.
constexpr std::int64_t most_values = 10'000;

void require(bool holds) {
  if (!holds) std::abort();
}

std::string in_memory_file(const std::uint8_t* data, std::size_t size) {
  static const int descriptor = memfd_create("input", 0);
  require(ftruncate(descriptor, 0) == 0 && pwrite(descriptor, data, size, 0) == size);
  return "/proc/self/fd/" + std::to_string(descriptor);
}

void check_entries(const Entries& e) {
  require(e.column.size() == e.size() && e.parts.size() == e.size() * e.parts_each());
  for (int k = 0; k < e.size(); ++k) {
    require(e.row[k] >= 0 && e.row[k] < e.rows && e.column[k] >= 0 && e.column[k] < e.columns);
  }
  require(std::all_of(e.parts.begin(), e.parts.end(), [](double v) { return std::isfinite(v); }));
}

// The sparse and the dense assembly share no code, so each checks the other.
void check_assembly(const std::string& path) {
  auto rest = frond::read_dense<Complex>(path);
  const auto a = frond::read_matrix<Complex>(path);
  for (int i = 0; i < a.n(); ++i) {
    for (int k = a.offsets()[i]; k < a.offsets()[i + 1]; ++k) {
      require(k == a.offsets()[i] || a.columns()[k - 1] < a.columns()[k]);
      rest(i, a.columns()[k]) -= a.values()[k];
    }
    for (int j = 0; j < a.n(); ++j) require(rest(i, j) == 0.0);
  }
}

void allowing_refusal(const std::function<void()>& read) {
  try {
    read();
  } catch (const frond::Error& error) {
    const std::string_view message = error.what();
    require(error.code() == frond::ErrorCode::bad_file);
    require(
        std::all_of(message.begin(), message.end(), [](char c) { return c >= ' ' && c <= '~'; }));
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string path = in_memory_file(data, size);
  for (const Shape shape : {Shape::square, Shape::any}) {
    allowing_refusal([&] {
      Source source(path);
      const Entries e = FROND_READER(source, shape);
      check_entries(e);
      const std::int64_t values = (e.rows + std::int64_t{1}) * (e.columns + std::int64_t{1});
      if (shape == Shape::any && values <= most_values) check_assembly(path);
    });
  }
  return 0;
}
