// The reader of PETSc's big-endian binary files:
//
//   sparse matrix   1211216, rows, columns, entries, row lengths, column indices, values
//   dense matrix    1211216, rows, columns, -1, values by rows
//   vector          1211214, rows, values
//
// The integers have 32 or 64 bits. Nothing marks complex values but that there are twice as many
// numbers before the file ends or the next object starts.
#include <bit>
#include <cmath>

#include "io/entries.hpp"

namespace frond::detail::io {
namespace {

constexpr std::uint64_t vector_class = 1211214;
constexpr std::uint64_t matrix_class = 1211216;
// Every class that PETSc saves has a number in this range. As the start of a double, each is 1e-307
// or less.
constexpr std::uint64_t first_class = 1211211;
constexpr std::uint64_t last_class = 1211299;

std::uint64_t big_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (const unsigned char byte : bytes) value = value << 8 | byte;
  return value;
}

// The width of the class number that `start` begins with, or 0.
int class_width(std::string_view start) {
  for (const int width : {4, 8}) {
    const std::uint64_t number = big_endian(start.substr(0, width));
    if (std::ssize(start) >= width && number >= first_class && number <= last_class) return width;
  }
  return 0;
}

class Reader {
 public:
  explicit Reader(Source& source) : source_(source), width_(class_width(source.peek(8))) {}

  Entries read(Shape shape) {
    entries_.base = 0;
    const std::uint64_t object = take(width_, "header");
    if (object != matrix_class && (object != vector_class || shape == Shape::square)) {
      source_.fail(object == vector_class ? "the file holds a PETSc vector, not a matrix"
                                          : "the PETSc object is neither a matrix nor a vector");
    }
    const Offset rows = take_integer("number of rows", 0, max_count);
    const Offset columns =
        object == matrix_class ? take_integer("number of columns", 0, max_count) : 1;
    Offset count = object == matrix_class ? take_integer("number of entries", -1, max_count) : -1;
    entries_.dense = count == -1;
    if (entries_.dense) count = rows * columns;
    source_.check_promise(count, 8);
    entries_.set_sizes(source_, shape, rows, columns, count);

    if (!entries_.dense) read_pattern(count);
    read_values(count);
    for (Offset k = entries_.size(); k < count; ++k) {
      entries_.row.push_back(k / columns);
      entries_.column.push_back(k % columns);
    }
    check_finite();
    source_.skip_rest();
    return std::move(entries_);
  }

 private:
  std::uint64_t take(int bytes, const char* what) {
    const std::string_view taken = source_.take(bytes);
    position_ += std::ssize(taken);
    if (std::ssize(taken) < bytes) {
      source_.fail("the file ends at byte " + std::to_string(position_) + ", in the " + what);
    }
    return big_endian(taken);
  }

  Offset take_integer(const char* what, Offset low, Offset high) {
    const std::uint64_t bits = take(width_, what);
    const Offset value = width_ == 4 ? static_cast<std::int32_t>(bits) : static_cast<Offset>(bits);
    if (value < low || value > high) {
      source_.fail(std::string("the ") + what + " " + std::to_string(value) + " at byte " +
                   std::to_string(position_ - width_) + " is out of range: it must be from " +
                   std::to_string(low) + " to " + std::to_string(high));
    }
    return value;
  }

  void read_pattern(Offset count) {
    std::vector<Index> lengths;
    Offset total = 0;
    for (Index i = 0; i < entries_.rows; ++i) {
      total += lengths.emplace_back(take_integer("row length", 0, count));
    }
    if (total != count) {
      source_.fail("the row lengths add up to " + std::to_string(total) +
                   ", but the header promises " + std::to_string(count) + " entries");
    }
    for (Index i = 0; i < entries_.rows; ++i) {
      for (Index k = 0; k < lengths[i]; ++k) {
        entries_.column.push_back(take_integer("column index", 0, entries_.columns - 1));
        entries_.row.push_back(i);
      }
    }
  }

  void read_values(Offset count) {
    const auto ends_after_more_values = [&] {
      for (Offset k = 0; k < count; ++k) {
        const std::uint64_t bits = take(8, "values, which must be in double precision");
        entries_.parts.push_back(std::bit_cast<double>(bits));
      }
      return source_.peek(8).empty() || class_width(source_.peek(8)) == width_;
    };
    if (ends_after_more_values()) return;
    entries_.complex = true;
    if (!ends_after_more_values()) {
      source_.fail("unexpected data after the values, at byte " + std::to_string(position_));
    }
  }

  void check_finite() const {
    for (Offset part = 0; part < std::ssize(entries_.parts); ++part) {
      if (std::isfinite(entries_.parts[part])) continue;
      const Offset k = part / entries_.parts_each();
      source_.fail("entry " + entries_.name(entries_.row[k], entries_.column[k]) +
                   " is not finite: it is " +
                   (std::isnan(entries_.parts[part]) ? "a NaN" : "an infinity"));
    }
  }

  Source& source_;
  int width_;  // of an integer, in bytes
  Offset position_ = 0;
  Entries entries_;
};

}  // namespace

bool is_petsc(std::string_view start) {
  return class_width(start) != 0;
}

Entries read_petsc(Source& source, Shape shape) {
  return Reader(source).read(shape);
}

}  // namespace frond::detail::io
