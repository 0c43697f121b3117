// The integer and scalar types that every layer shares.
#pragma once

#include <cstdint>
#include <type_traits>

#include "core/scalar.hpp"

namespace frond::detail {

using Index = std::int32_t;   // a row, a column, a front, or an entry of the matrix
using Offset = std::int64_t;  // a count of factor entries, or a place among them

inline constexpr Index none = -1;

template <class I>
constexpr I divide_up(I count, std::type_identity_t<I> size) {
  return (count + size - 1) / size;
}

template <class I>
constexpr I round_up(I count, std::type_identity_t<I> size) {
  return divide_up(count, size) * size;
}

// The indices from `begin` up to `end`.
struct Range {
  Index begin = 0;
  Index end = 0;

  [[nodiscard]] Index size() const { return end - begin; }
  bool operator==(const Range&) const = default;
};

}  // namespace frond::detail
