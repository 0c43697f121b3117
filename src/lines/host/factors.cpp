#include "lines/host/factors.hpp"

#include <mutex>

#include "core/costs.hpp"
#include "lines/host/bundles.hpp"
#include "lines/host/loops.hpp"
#include "lines/recurrence.hpp"

namespace frond::detail::lines {
namespace {

// A polynomial's four arrays of so many doubles stay in the first-level cache.
constexpr Index chunk_rows = 1024;

struct Rows {
  Index begin;
  Index end;
};

template <class T>
Survey eliminate(const Bundle& bundle, Index length, const Bands<T>& bands, PivotLimits limits,
                 const FactorArrays<T>& factors) {
  LineSurveyor surveyors[most_bundle_lines];
  for (Index k = 0; k < length; ++k) {
    for (int line = 0; line < bundle.lines; ++line) {
      const Offset point = bundle.start_of(line) + k * bundle.row_step;
      const Offset entry = bands.entry(point);
      const T lower = k > 0 ? bands.lower[entry] : T(0);
      const T diagonal = bands.diagonal[entry];
      const T upper = k + 1 < length ? bands.upper[entry] : T(0);
      const T fill = k > 0 ? lower * factors.backward[point - bundle.row_step] : T(0);
      const T scale = T(1) / (diagonal + fill);
      factors.scale[point] = scale;
      factors.forward[point] = -lower * scale;
      factors.backward[point] = -upper * scale;
      surveyors[line].add({std::abs(lower), std::abs(diagonal), std::abs(upper), std::abs(fill),
                           std::abs(diagonal + fill), std::abs(scale)},
                          point, limits);
    }
  }
  Survey survey;
  for (int line = 0; line < bundle.lines; ++line) survey.merge(surveyors[line].survey());
  return survey;
}

// One call of `solve`. With `Shared`, the factors are indexed by row, and otherwise by point.
template <class T, bool Shared>
struct Solve {
  Batch batch;
  Bundles bundles;
  FactorArrays<T> factors;
  const T* b;
  T* x;

  static Offset entry(Index row, Offset point) { return Shared ? row : point; }
  [[nodiscard]] Rows rows_of(Offset chunk) const {
    const auto begin = static_cast<Index>(chunk * chunk_rows);
    return {begin, std::min(begin + chunk_rows, batch.length)};
  }

  // `each_line(body)` calls `body` on independent lines, whose latest values `last` holds.
  // `entering` has an entry for each, or is null if the rows are the whole lines.
  template <class EachLine>
  void recur(const Bundle& bundle, Rows rows, const Entering<T>* entering, T* last,
             const EachLine& each_line) const {
    each_line([&](int line, Offset) { last[line] = entering ? entering[line].before : 0; });
    for (Index k = rows.begin; k < rows.end; ++k) {
      each_line([&](int line, Offset start) {
        const Offset point = start + k * bundle.row_step;
        const Offset e = entry(k, point);
        x[point] = last[line] = factors.forward[e] * last[line] + factors.scale[e] * b[point];
      });
    }
    each_line([&](int line, Offset) { last[line] = entering ? entering[line].after : 0; });
    for (Index k = rows.end - 1; k >= rows.begin; --k) {
      each_line([&](int line, Offset start) {
        const Offset point = start + k * bundle.row_step;
        x[point] = last[line] = factors.backward[entry(k, point)] * last[line] + x[point];
      });
    }
  }

  template <int Lines>
  void substitute_in_registers(const Bundle& bundle, int first, Rows rows,
                               const Entering<T>* entering) const {
    T last[Lines];
    recur(bundle, rows, entering ? entering + first : nullptr, last, [&](const auto& body) {
#pragma GCC unroll 4
      for (int line = 0; line < Lines; ++line) body(line, bundle.start_of(first + line));
    });
  }

  void substitute(const Bundle& bundle, Rows rows, const Entering<T>* entering) const {
    if (bundle.lines > lines_in_registers) {  // so they are interleaved
      T last[most_bundle_lines];
      recur(bundle, rows, entering, last, [&](const auto& body) {
#pragma omp simd
        for (int line = 0; line < bundle.lines; ++line) body(line, bundle.start + line);
      });
    } else if (bundle.lines == lines_in_registers) {
      substitute_in_registers<lines_in_registers>(bundle, 0, rows, entering);
    } else {
      for (int line = 0; line < bundle.lines; ++line) {
        substitute_in_registers<1>(bundle, line, rows, entering);
      }
    }
  }

  void find_tips(const Bundle& bundle, Rows rows, Tips<T>* tips) const {
    for (int line = 0; line < bundle.lines; ++line) {
      Tips<T> all;
      Offset point = bundle.start_of(line) + rows.begin * bundle.row_step;
      for (Index k = rows.begin; k < rows.end; ++k, point += bundle.row_step) {
        const Offset e = entry(k, point);
        all = all.then(
            Tips<T>::of_row(factors.scale[e] * b[point], factors.forward[e], factors.backward[e]));
      }
      tips[line] = all;
    }
  }

  void thomas() const {
    for_each(bundles.count(), bundles.points_in_each(), [&](Offset k) {
      substitute(bundles[k], {0, batch.length}, nullptr);
    });
  }

  void spike(std::byte* scratch) const {
    const Offset lines = batch.lines();
    const Offset chunks = divide_up(batch.length, chunk_rows);
    auto* tips = reinterpret_cast<Tips<T>*>(scratch);
    auto* entering = reinterpret_cast<Entering<T>*>(tips + chunks * lines);
    const auto for_each_piece = [&](const auto& body) {
      for_each(bundles.count() * chunks, bundles.points_in_each() / chunks, [&](Offset k) {
        const Bundle bundle = bundles[k / chunks];
        body(bundle, rows_of(k % chunks), k % chunks * lines + bundle.first_line);
      });
    };

    for_each_piece([&](const Bundle& bundle, Rows rows, Offset piece) {
      find_tips(bundle, rows, tips + piece);
    });
    for_each(lines, chunks, [&](Offset line) {
      T y = 0;
      for (Offset piece = line; piece < chunks * lines; piece += lines) {
        entering[piece].before = y;
        y = tips[piece].down(y);
      }
      T after = 0;
      for (Offset piece = (chunks - 1) * lines + line; piece >= 0; piece -= lines) {
        entering[piece].after = after;
        after = tips[piece].up(entering[piece].before)(after);
      }
    });
    for_each_piece([&](const Bundle& bundle, Rows rows, Offset piece) {
      substitute(bundle, rows, entering + piece);
    });
  }

  // One chunk of one line, by Horner's rule. `saved` is the line's halos.
  void sum_series(Offset line, Index chunk, const Halos& halos, const T* saved) const {
    constexpr Index room = chunk_rows + 2 * most_degree + 2;  // with a zero at each end
    const Rows own = rows_of(chunk);
    const Index first = std::max(own.begin - halos.degree, 0);
    const Index count = std::min(own.end + halos.degree, batch.length) - first;
    const Offset start = batch.start(line);
    const auto gathered = [&](const T* array, Index k) {
      return array[entry(k, start + k * batch.inner)];
    };
    T terms[room];
    T gains[room];
    T sums[2][room];
    for (Index k = first; k < first + count; ++k) {
      const bool inside = k >= own.begin && k < own.end;
      const T value = inside ? b[start + k * batch.inner]
                             : saved[halos.slot_of(k, k < own.begin ? chunk : chunk + 1)];
      terms[k - first + 1] = gathered(factors.scale, k) * value;
    }
    terms[0] = terms[count + 1] = 0;
    for (T* sum : sums) sum[0] = sum[count + 1] = 0;

    for (const auto& [array, from] : {std::pair(factors.forward, -1), {factors.backward, 1}}) {
      for (Index i = 0; i < count; ++i) gains[i + 1] = gathered(array, first + i);
      const T* last = terms;
      for (int power = 0; power < halos.degree; ++power) {
        T* next = sums[power % 2];
        for (Index i = 1; i <= count; ++i) next[i] = terms[i] + gains[i] * last[i + from];
        last = next;
      }
      std::copy_n(last + 1, count, terms + 1);
    }
    for (Index k = own.begin; k < own.end; ++k) x[start + k * batch.inner] = terms[k - first + 1];
  }

  void polynomial(int degree, std::byte* scratch) const {
    const Halos halos{batch.lines(), batch.length, chunk_rows, degree};
    T* saved = reinterpret_cast<T*>(scratch);
    for_each(halos.lines * halos.slots(), 1, [&](Offset k) {
      const Index row = halos.row_in(k % halos.slots());
      if (row < batch.length) saved[k] = b[batch.start(k / halos.slots()) + row * batch.inner];
    });
    for_each(halos.lines * halos.chunks(), std::min(batch.length, chunk_rows), [&](Offset k) {
      const Offset line = k % halos.lines;
      sum_series(line, static_cast<Index>(k / halos.lines), halos, saved + line * halos.slots());
    });
  }

  void run(Choice choice, std::byte* scratch) const {
    if (choice.method == LineMethod::polynomial) return polynomial(choice.degree, scratch);
    if (choice.method == LineMethod::spike && batch.length > chunk_rows) return spike(scratch);
    thomas();
  }
};

template <class T>
class HostFactors final : public Factors<T> {
 public:
  HostFactors(std::shared_ptr<Executor> executor, const Batch& batch)
      : executor_(std::move(executor)), batch_(batch), threads_(executor_->context().threads()) {}

  Survey factor(const Bands<T>& bands, PivotLimits limits) override {
    shared_ = bands.shared();
    const Batch stored = batch_.one_line_if(shared_);
    if (values_.size() != 3 * stored.points()) {
      values_ = {};
      values_ = Buffer<T>(executor_, 3 * stored.points());
    }
    const Bundles bundles(stored, threads_);
    Survey survey;
    std::mutex mutex;
    parallel_for(bundles.count(), divide_up(task_points, bundles.points_in_each()),
                 [&](Offset begin, Offset end) {
                   Survey part;
                   for (Offset k = begin; k < end; ++k) {
                     part.merge(eliminate(bundles[k], stored.length, bands, limits, arrays()));
                   }
                   const std::lock_guard guard(mutex);
                   survey.merge(part);
                 });
    return survey;
  }

  [[nodiscard]] std::size_t scratch_bytes(Choice choice) const override {
    return lines::scratch_bytes<T>(choice.method,
                                   {batch_.lines(), batch_.length, chunk_rows, choice.degree});
  }

  void solve(Choice choice, const T* b, T* x, std::byte* scratch,
             Stream /*stream*/) const override {
    const Bundles bundles(batch_, threads_);
    if (shared_) {
      Solve<T, true>{batch_, bundles, arrays(), b, x}.run(choice, scratch);
    } else {
      Solve<T, false>{batch_, bundles, arrays(), b, x}.run(choice, scratch);
    }
  }

 private:
  [[nodiscard]] FactorArrays<T> arrays() const {
    return FactorArrays<T>::in(values_.data(), values_.size());
  }

  std::shared_ptr<Executor> executor_;
  Batch batch_;
  int threads_;
  bool shared_ = true;
  Buffer<T> values_;
};

}  // namespace

Ranking rank_on_host(const Batch& batch, int threads) {
  const Offset chunks = divide_up(batch.length, chunk_rows);
  const Offset tasks = Bundles(batch, threads).count();
  if (std::min<Offset>(threads, tasks * chunks) < cost::spike_cost * tasks)
    return {LineMethod::thomas};
  return {LineMethod::spike, batch.contiguous() ? cost::degree_that_beats_spike : 0};
}

template <class T>
std::unique_ptr<Factors<T>> make_host_factors(std::shared_ptr<Executor> executor,
                                              const Batch& batch) {
  return std::make_unique<HostFactors<T>>(std::move(executor), batch);
}

#define FROND_INSTANTIATE(T) \
  template std::unique_ptr<Factors<T>> make_host_factors(std::shared_ptr<Executor>, const Batch&);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::lines
