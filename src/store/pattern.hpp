// The caller's pattern and values, won back from the form in which the library holds them. A saved
// pattern is thus loaded by the code that reads, and checks, any other.
#pragma once

#include "core/input_pattern.hpp"
#include "store/reader.hpp"
#include "store/writer.hpp"

namespace frond::detail::store {

inline bool is_padded(const InputPattern& input) {
  return input.padded_nnz() > input.nnz;
}

void save_pattern(const InputPattern& input, Writer& file);
InputPattern load_pattern(const Reader& file);

// Whether the same values would make the same matrix under both.
bool is_same_pattern(const InputPattern& analysed, InputPattern given);

// Values in the caller's order that make up these entries, by rows. Of an entry that was given
// several times, the first value has the sum.
template <class T>
Array<T> callers_values(const InputPattern& input, std::span<const T> entries);

// Without the zeros that pad the pattern.
template <class T>
Matrix<T> callers_matrix(const InputPattern& input, std::span<const T> entries);

}  // namespace frond::detail::store
