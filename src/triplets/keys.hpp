// The integer by which entries are sorted. It orders them as the result holds them: the diagonal
// block, the off-diagonal block, then the foreign entries, each by rows and columns.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>

#include "core/types.hpp"

namespace frond::detail::triplets {

using Key = std::uint64_t;

// The most rows, entries, or items of one sort.
inline constexpr Offset max_count = std::numeric_limits<Index>::max() - 1;

// An array of the caller's indices, in the back end's memory.
struct Indices {
  const void* data;
  int width;
  int base;

  [[nodiscard]] constexpr Offset given(Offset k) const {
    return width == 4 ? static_cast<const std::int32_t*>(data)[k]
                      : static_cast<const std::int64_t*>(data)[k];
  }
};

// A key packs a line number into its high bits and a column into its low bits. The lines are the
// owned rows of the diagonal block, then the owned rows again for the off-diagonal block, and then
// the foreign rows.
class KeySpace {
 public:
  KeySpace(Index n, Index first, Index owned, bool foreign)
      : n_(n),
        first_(first),
        owned_(owned),
        foreign_(foreign && owned < n),
        column_bits_(std::bit_width(Key(n) | 1)) {}

  [[nodiscard]] constexpr Index n() const { return n_; }
  [[nodiscard]] constexpr Index first() const { return first_; }
  [[nodiscard]] constexpr Index owned() const { return owned_; }
  [[nodiscard]] constexpr bool has_foreign_rows() const { return foreign_; }
  [[nodiscard]] constexpr int column_bits() const { return column_bits_; }

  [[nodiscard]] constexpr bool owns(Offset i) const { return i >= first_ && i - first_ < owned_; }
  [[nodiscard]] constexpr bool is_column(Offset j) const { return j >= 0 && j < n_; }
  [[nodiscard]] constexpr bool is_row(Offset i) const { return foreign_ ? is_column(i) : owns(i); }

  [[nodiscard]] constexpr Key on_line(Offset line, Index column = 0) const {
    return Key(line) << column_bits_ | Key(column);
  }
  [[nodiscard]] constexpr Key of(Index row, Index column) const {
    if (!owns(row)) return on_line(foreign_line(row), column);
    return on_line(Offset{row} - first_ + (owns(column) ? 0 : owned_), column);
  }
  // The key of a skipped triplet, which sorts after those of all entries.
  [[nodiscard]] constexpr Key skipped() const {
    return on_line(Offset{owned_} + (owned_ == n_ ? 0 : foreign_ ? n_ : owned_));
  }

  // The first foreign line whose row is at least `row`. That is a foreign row, or the first owned
  // one.
  [[nodiscard]] constexpr Offset foreign_line(Index row) const {
    return Offset{owned_} + row + (row <= first_ ? owned_ : 0);
  }
  [[nodiscard]] constexpr Index foreign_row(Key key) const {
    const auto rank = static_cast<Index>(Offset(key >> column_bits_) - 2 * Offset{owned_});
    return rank < first_ ? rank : rank + owned_;
  }
  [[nodiscard]] constexpr Index column(Key key) const {
    return static_cast<Index>(key & (on_line(1) - 1));
  }

 private:
  Index n_;
  Index first_;
  Index owned_;
  bool foreign_;
  int column_bits_;
};

}  // namespace frond::detail::triplets
