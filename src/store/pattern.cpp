#include "store/pattern.hpp"

#include <limits>
#include <numeric>

#include "core/scan.hpp"

namespace frond::detail::store {
namespace {

// In the order of their enumerations.
constexpr std::string_view formats[] = {"csr", "csc", "coo"};
constexpr std::string_view storages[] = {"full", "symmetric_half", "hermitian_half"};

// The places in `input.sources` of an entry's values.
Range sources_of(const InputPattern& input, Index entry) {
  if (input.source_offsets.empty()) return {entry, entry + 1};
  return {input.source_offsets[entry], input.source_offsets[entry + 1]};
}

// Calls `visit(value, row, entry, whether it is that entry's first)` once for each of the caller's
// values. One that stands for two entries is visited where it is not conjugated, or else in the
// lower triangle.
template <class Visit>
void for_each_value(const InputPattern& input, const Visit& visit) {
  const Pattern& a = input.pattern->by_row;
  for_each_index(a.n(), row_grain, [&](Index i) {
    for (Index entry = a.offsets[i]; entry < a.offsets[i + 1]; ++entry) {
      if (input.storage == Storage::symmetric_half && a.columns[entry] > i) break;
      const Range own = sources_of(input, entry);
      for (Index k = own.begin; k < own.end; ++k) {
        const Index value = input.in_order() ? k : (*input.sources)[k];
        if (value >= 0) visit(value, i, entry, k == own.begin);
      }
    }
  });
}

Array<Index> compressed(const Array<Index>& ascending, Index n) {
  Array<Index> offsets(std::size_t(n) + 1, 0);
  for (const Index i : ascending) ++offsets[i + 1];
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  return offsets;
}

}  // namespace

void save_pattern(const InputPattern& input, Writer& file) {
  Array<Index> outer(input.value_count);
  Array<Index> inner(input.value_count);
  for_each_value(input, [&](Index value, Index row, Index entry, bool /*first*/) {
    outer[value] = row;
    inner[value] = input.pattern->by_row.columns[entry];
  });
  const Format format = std::ranges::is_sorted(outer)   ? Format::csr
                        : std::ranges::is_sorted(inner) ? Format::csc
                                                        : Format::coo;
  if (format == Format::csc) std::swap(outer, inner);
  file.add("pattern", Record()
                          .integer("order", input.n())
                          .text("format", formats[static_cast<int>(format)])
                          .text("storage", storages[static_cast<int>(input.storage)])
                          .integer("base", input.base)
                          .flag("padded", is_padded(input)));
  file.add("pattern.outer",
           format == Format::coo ? std::move(outer) : compressed(outer, input.n()));
  file.add("pattern.inner", std::move(inner));
}

InputPattern load_pattern(const Reader& file) {
  const Fields fields(file, "pattern");
  // Every file has an order of the columns, which bounds what the pattern may allocate.
  const Offset n = fields.integer("order", 0, file.count<Index>("plan.columns"));
  const Array<Index> outer = file.array<Index>("pattern.outer");
  const Array<Index> inner = file.array<Index>("pattern.inner");
  const PatternView view =
      PatternView(static_cast<Format>(fields.choice("format", formats)), n, outer, inner)
          .stored_as(static_cast<Storage>(fields.choice("storage", storages)));
  return file.blame("pattern", [&] {
    check_sizes(view);
    InputPattern input = read_pattern(view);
    input.base = static_cast<int>(fields.integer("base", 0, 1));
    if (fields.flag("padded")) pad_to_symmetric(input);
    return input;
  });
}

bool is_same_pattern(const InputPattern& analysed, InputPattern given) {
  if (is_padded(analysed)) pad_to_symmetric(given);
  const Pattern& a = analysed.pattern->by_row;
  const Pattern& b = given.pattern->by_row;
  const auto source = [](const InputPattern& input, Index k) {
    return input.in_order() ? k : (*input.sources)[k];
  };
  const auto has_same_values = [&](Index entry) {
    const Range own = sources_of(analysed, entry);
    if (own != sources_of(given, entry)) return false;
    for (Index k = own.begin; k < own.end; ++k) {
      if (source(analysed, k) != source(given, k)) return false;
    }
    return true;
  };
  return a.offsets == b.offsets && a.columns == b.columns &&
         holds_for_all(a.nnz(), item_grain, has_same_values);
}

template <class T>
Array<T> callers_values(const InputPattern& input, std::span<const T> entries) {
  Array<T> values(input.value_count);
  for_each_value(input, [&](Index value, Index /*row*/, Index entry, bool first) {
    values[value] = first ? entries[entry] : T{};
  });
  return values;
}

template <class T>
Matrix<T> callers_matrix(const InputPattern& input, std::span<const T> entries) {
  const Pattern& a = input.pattern->by_row;
  std::vector<Index> offsets(1, 0);
  std::vector<Index> columns;
  std::vector<T> values;
  columns.reserve(input.nnz);
  values.reserve(input.nnz);
  for (Index i = 0; i < a.n(); ++i) {
    for (Index entry = a.offsets[i]; entry < a.offsets[i + 1]; ++entry) {
      if (sources_of(input, entry).size() == 0) continue;
      columns.push_back(a.columns[entry]);
      values.push_back(entries[entry]);
    }
    offsets.push_back(static_cast<Index>(columns.size()));
  }
  return {std::move(offsets), std::move(columns), std::move(values)};
}

#define FROND_INSTANTIATE(T)                                                 \
  template Array<T> callers_values(const InputPattern&, std::span<const T>); \
  template Matrix<T> callers_matrix(const InputPattern&, std::span<const T>);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::store
