// Passes and maps on the host. Rows are cut into fixed chunks whose sums are added in order, so no
// result depends on which thread took which.
#include "iterative/backend.hpp"

#include <algorithm>
#include <array>

#include "core/scan.hpp"
#include "iterative/host/half_matrix.hpp"
#include "iterative/host/matrix.hpp"
#include "iterative/host/team.hpp"
#include "numeric/dense/vectorized.hpp"

namespace frond::detail::iterative {
namespace {

constexpr Offset chunk_rows = 4096;  // microseconds of work; two vectors of it stay in the cache
constexpr int together = 4;          // vectors of a basis in one loop

// Adds `at(i, sums)` over a range of rows. The loop is vectorized across independent sums.
template <class W, int Count, class At>
void add_rows(Offset begin, Offset end, W* totals, const At& at) {
  constexpr int lanes = Count > 2 ? 4 : 16;
  host::vectorized([&] {
    const At row = at;  // a local copy, which no store can be thought to change
    if constexpr (Count == 0) {
#pragma omp simd
      for (Offset i = begin; i < end; ++i) row(i, nullptr);
      return;
    }
    std::array<std::array<W, lanes>, Count> sums{};
    const auto add = [&](Offset i, int lane) {
      std::array<W, Count> own;
      for (int k = 0; k < Count; ++k) own[k] = sums[k][lane];
      row(i, own.data());
      for (int k = 0; k < Count; ++k) sums[k][lane] = own[k];
    };
    Offset i = begin;
    for (; i + lanes <= end; i += lanes) {
#pragma omp simd
      for (int lane = 0; lane < lanes; ++lane) add(i + lane, lane);
    }
    for (; i < end; ++i) add(i, 0);
    for (int k = 0; k < Count; ++k)
      totals[k] = std::accumulate(sums[k].begin(), sums[k].end(), W(0));
  });
}

// The dots of vectors [first, first + Count) of the basis, on a range of rows.
template <int Count, class T>
void project_rows(const Project<T>& pass, Index first, Offset begin, Offset end, Sum<T>* sums) {
  add_rows<Sum<T>, 2 * Count>(begin, end, sums + 2 * first, [=](Offset i, Sum<T>* dots) {
    for (int k = 0; k < Count; ++k) {
      dots[2 * k] += inner(pass.basis[first + k][i], pass.basis[pass.j + 1][i]);
      dots[2 * k + 1] += inner(pass.basis[first + k][i], pass.basis[pass.j][i]);
    }
  });
}

// y = keep y + the terms [first, first + Count) of a combination, on a range of rows.
template <int Count, class T>
void combine_rows(const Combine<T>& pass, Index first, Real<T> keep, Offset begin, Offset end) {
  std::array<Number<T>, Count> weights;
  for (int k = 0; k < Count; ++k) weights[k] = Number<T>(pass.arnoldi.weights[first + k]);
  add_rows<Sum<T>, 0>(begin, end, nullptr, [=](Offset i, Sum<T>* /*sums*/) {
    Number<T> sum = pass.y[i] * keep;
    for (int k = 0; k < Count; ++k) sum += weights[k] * pass.vectors[first + k][i];
    pass.y[i] = sum;
  });
}

template <class T>
class HostQueue final : public Queue<T> {
  using S = Number<T>;
  using W = Sum<T>;

 public:
  HostQueue(int threads, Index n) : threads_(threads), n_(n) {}

  void run(Offset rows, const AnyPass<T>& pass) override {
    std::visit([&](const auto& known) { run_known(rows, known); }, pass);
  }

  void multiply(const PackedMatrix<T>& packed, const S* x, S* y, const S* w) override {
    if (halted()) return;
    const auto& a = static_cast<const HostProduct<T>&>(packed);
    const ProductSums<T> pass{{}, w, y};
    W sums[2];
    add_chunks(a.entries(), n_, a.grain(), sums, [&](Offset begin, Offset end, W* part) {
      a.multiply_rows(begin, end, x, y);
      add_pass(pass, begin, end, part);
    });
    pass.finish(scalars_, sums);
  }

  int mark() override { return 0; }
  CycleProgress look(int /*mark*/) override { return scalars_.progress; }
  Scalars<T> scalars() override { return scalars_; }

 private:
  [[nodiscard]] bool halted() const { return scalars_.progress.halt != Halt::none; }

  // `body(begin, end, part)` sets each chunk's part of the totals.
  void add_chunks(double entries, Offset rows, Offset grain, std::span<W> totals,
                  Callback<Offset, Offset, W*> body) {
    const Offset count = std::ssize(totals);
    const Offset chunks = divide_up(rows, grain);
    if (std::ssize(parts_) < chunks * count) parts_.resize(chunks * count);
    sweep(threads_, entries, rows, grain, [&](Offset begin, Offset end) {
      body(begin, end, parts_.data() + begin / grain * count);
    });
    std::ranges::fill(totals, W(0));
    for (Offset chunk = 0; chunk < chunks; ++chunk) {
      for (Offset k = 0; k < count; ++k) totals[k] += parts_[chunk * count + k];
    }
  }

  template <class P>
  static void add_pass(const P& pass, Offset begin, Offset end, W* part) {
    add_rows<W, P::sum_count>(begin, end, part, [pass](Offset i, W* sums) { pass.at(i, sums); });
  }

  template <class P>
  void run_known(Offset rows, P pass) {
    if (halted() && !P::outlasts_halt) return;
    pass.prepare(scalars_);
    std::array<W, P::sum_count> sums;
    add_chunks(rows, rows, chunk_rows, sums,
               [&](Offset begin, Offset end, W* part) { add_pass(pass, begin, end, part); });
    if constexpr (P::sum_count > 0) pass.finish(scalars_, sums.data());
  }

  void run_known(Offset rows, const Project<T>& pass) {
    const Index count = pass.j + 2;
    const std::span dots(pass.arnoldi.dots, 2 * count);
    add_chunks(rows * count, rows, chunk_rows, dots, [&](Offset begin, Offset end, W* part) {
      Index k = 0;
      for (; k + together <= count; k += together) {
        project_rows<together>(pass, k, begin, end, part);
      }
      for (; k < count; ++k) project_rows<1>(pass, k, begin, end, part);
    });
    for (Index i = 0; i <= pass.j; ++i) pass.normalize(i);
    for (Index i = 0; i <= pass.j; ++i) pass.correct(i);
  }

  void run_known(Offset rows, const Combine<T>& pass) {
    W sums[2];
    add_chunks(rows * pass.count, rows, chunk_rows, sums, [&](Offset begin, Offset end, W* part) {
      auto keep = static_cast<Real<T>>(real_part(pass.arnoldi.weights[pass.count]));
      Index k = 0;
      for (; k + together <= pass.count; k += together) {
        combine_rows<together>(pass, k, std::exchange(keep, 1), begin, end);
      }
      for (; k < pass.count; ++k) combine_rows<1>(pass, k, std::exchange(keep, 1), begin, end);
      add_pass(ProductSums<T>{{}, pass.y, pass.y}, begin, end, part);
    });
    pass.finish(scalars_, sums);
  }

  int threads_;
  Index n_;
  Scalars<T> scalars_{};
  Array<W> parts_;
};

template <class T>
class HostVectors final : public VectorBackend<T> {
 public:
  explicit HostVectors(std::shared_ptr<Executor> host)
      : host_(std::move(host)), threads_(host_->context().threads()) {}

  [[nodiscard]] const std::shared_ptr<Executor>& executor() const override { return host_; }

  [[nodiscard]] bool well_formed(const Csr<T>& a) const override {
    const auto falls = [a](Index i) { return a.offsets[i] > a.offsets[i + 1]; };
    const auto strays = [a](Index k) { return unsigned(a.columns[k]) >= unsigned(a.n); };
    return a.offsets[0] == 0 && a.offsets[a.n] == a.nnz && sum_over<Index>(a.n, falls) == 0 &&
           sum_over<Index>(a.nnz, strays) == 0;
  }

  [[nodiscard]] std::unique_ptr<PackedMatrix<T>> pack(const Csr<T>& a) const override {
    if (auto half = pack_half<T>(host_, numbers(a))) return half;
    return std::make_unique<HostMatrix<T>>(host_, numbers(a));
  }

  [[nodiscard]] std::unique_ptr<Queue<T>> make_queue(Index n) const override {
    return std::make_unique<HostQueue<T>>(threads_, n);
  }

  void run(Offset count, const AnyMap<T>& map, Stream /*stream*/) const override {
    sweep(threads_, count, count, chunk_rows, [&](Offset begin, Offset end) {
      std::visit([&](const auto& known) { map_rows(known, begin, end); }, map);
    });
  }

 private:
  template <class Map>
  static void map_rows(const Map& map, Offset begin, Offset end) {
    add_rows<Sum<T>, 0>(begin, end, nullptr, [map](Offset i, Sum<T>* /*sums*/) { map.at(i); });
  }
  // Told that the blocks have one row, the compiler can vectorize the loop.
  template <class Map>
  static void map_rows(const Map& map, Offset begin, Offset end) requires requires {
    map.inverses;
  }
  {
    if (map.inverses.size > 1) {
      for (Offset i = begin; i < end; ++i) map.at(i);
      return;
    }
    add_rows<Sum<T>, 0>(begin, end, nullptr, [map](Offset i, Sum<T>* /*sums*/) {
      Map pointwise = map;
      pointwise.inverses.size = 1;
      pointwise.at(i);
    });
  }
  static void map_rows(const InvertBlocks<T>& map, Offset begin, Offset end) {
    for (Offset block = begin; block < end; ++block) map.at(block);
  }

  std::shared_ptr<Executor> host_;
  int threads_;
};

}  // namespace

template <class T>
std::unique_ptr<VectorBackend<T>> make_host_vectors(std::shared_ptr<Executor> host) {
  return std::make_unique<HostVectors<T>>(std::move(host));
}

#define FROND_INSTANTIATE(T) \
  template std::unique_ptr<VectorBackend<T>> make_host_vectors(std::shared_ptr<Executor>);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::iterative
