// Factors each line, a thread to a line.
#include "gpu/lines/tile.cuh"

namespace frond::detail::gpu {
namespace {

// So many rows are fetched while as many are eliminated: a sector of a contiguous line of doubles.
constexpr int rows_ahead = 4;

template <class S>
struct Row {
  S lower;
  S diagonal;
  S upper;
};

template <class T>
__global__ void __launch_bounds__(warp_size)
    eliminate_kernel(lines::Batch batch, lines::Bands<T> bands, lines::PivotLimits limits,
                     LineFactors<T> factors, lines::Survey* survey) {
  using S = Native<T>;
  const Offset line = grid_thread_id();
  const Index length = line < batch.lines() ? batch.length : 0;
  const Offset start = batch.start(min(line, batch.lines() - 1));
  Row<S> ahead[rows_ahead];
  const auto fetch = [&](Index k) -> Row<S> {
    const Offset entry = bands.entry(start + min(k, batch.length - 1) * batch.inner);
    return {load(bands.lower + entry), load(bands.diagonal + entry), load(bands.upper + entry)};
  };
#pragma unroll
  for (int j = 0; j < rows_ahead; ++j) ahead[j] = fetch(j);

  lines::LineSurveyor surveyor;
  S backward(0);
  for (Index first = 0; first < length; first += rows_ahead) {
    Row<S> rows[rows_ahead];
#pragma unroll
    for (int j = 0; j < rows_ahead; ++j) {
      rows[j] = ahead[j];
      ahead[j] = fetch(first + rows_ahead + j);
    }
    Offset place = factors.layout.place(line, first / segment_rows<T>) +
                   first % segment_rows<T> * factors.layout.row_step();
#pragma unroll
    for (int j = 0; j < rows_ahead; ++j, place += factors.layout.row_step()) {
      const Index k = first + j;
      if (k >= length) break;
      const S lower = k > 0 ? rows[j].lower : S(0);
      const S upper = k + 1 < length ? rows[j].upper : S(0);
      const S fill = lower * backward;
      const S pivot = rows[j].diagonal + fill;
      const S scale = reciprocal(pivot);
      backward = -upper * scale;
      store(factors.arrays.scale + place, scale);
      store(factors.arrays.forward + place, -lower * scale);
      store(factors.arrays.backward + place, backward);
      surveyor.add({modulus(lower), modulus(rows[j].diagonal), modulus(upper), modulus(fill),
                    modulus(pivot), modulus(scale)},
                   start + k * batch.inner, limits);
    }
  }

  const lines::Survey& found = surveyor.survey();
  raise(&survey->growth, found.growth);
  raise(&survey->multiplier, found.multiplier);
  raise(&survey->amplification, found.amplification);
  if (found.first_fault != lines::Survey::sound) {
    atomicMin(reinterpret_cast<long long*>(&survey->first_fault),
              static_cast<long long>(found.first_fault));
  }
}

}  // namespace

template <class T>
void eliminate_lines(const lines::Batch& batch, const lines::Bands<T>& bands,
                     lines::PivotLimits limits, const LineFactors<T>& factors,
                     lines::Survey* survey, Stream stream) {
  launch(eliminate_kernel<T>, cover(batch.lines(), warp_size), stream, batch, bands, limits,
         factors, survey);
}

#define FROND_INSTANTIATE(T)                                                                     \
  template void eliminate_lines(const lines::Batch&, const lines::Bands<T>&, lines::PivotLimits, \
                                const LineFactors<T>&, lines::Survey*, Stream);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
