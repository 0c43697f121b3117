// The substitution over the blocks. Each rank has a whole vector, by step and scaled by column.
//
// With A, a rank broadcasts the unknowns of a piece once it has them. With its transpose, each rank
// subtracts from its own vector, and the vectors' sum over a piece is taken when that is due.
#include <algorithm>

#include "distributed/rank_blocks.hpp"

namespace frond::detail::mpi {
namespace {

// So many whole vectors take about as much memory as the pattern of a sparse triangle.
constexpr Offset widest_pass = 4;

}  // namespace

template <class T>
class RankBlocks<T>::Sweeps {
  using Entry = host::Lanes<T, 1>;
  using Kind = Stage::Kind;

 public:
  Sweeps(RankBlocks& blocks, Offset count)
      : blocks_(blocks),
        ranks_(blocks.ranks_),
        layout_(blocks.layout_),
        factors_(*blocks.rows_),  // NOLINT(bugprone-unchecked-optional-access)
        lower_(factors_.lower),
        upper_(factors_.upper),
        first_(layout_.own.begin),
        w_(dense(blocks.vectors_.data(), layout_.n(), count)),
        own_(w_.data() + first_, layout_.own.size(), count, w_.stride()) {}

  void solve(DenseView<const T> b, DenseView<T> x) {
    blocks_.to_steps_.template fetch<T>(ranks_, b, own_);
    auto frontal = blocks_.frontal_.begin();
    for (const Stage& stage : layout_.stages) {
      if (stage.kind == Kind::frontal_block) {
        solve_frontal(stage.steps, **frontal++);
        continue;
      }
      const bool whole = stage.kind == Kind::whole_blocks;
      then_broadcast(stage.steps, true, [&](Index k, Entry* w) {
        w[k] = host::times(factors_.inverses.data()[k - first_], reduced(k, w));
        if (!whole || k + 1 < layout_.block_of(k).end) return;
        for (Index j = k - 1; j >= layout_.block_of(k).begin; --j) substitute_back(j, w);
      });
      if (!whole)
        then_broadcast(stage.steps, false, [&](Index k, Entry* w) { substitute_back(k, w); });
    }
    for_each_own_column(
        [&](Offset c, Index i, T& entry, R scale) { x.column(c)[i] = entry * scale; });
  }

  // A^H x = b is A^T conj(x) = conj(b).
  void solve_transposed(DenseView<const T> b, DenseView<T> x, bool adjoint) {
    std::fill(w_.data(), w_.column(w_.columns()), T{});
    for_each_own_column([&](Offset c, Index i, T& entry, R scale) {
      entry = host::conjugate_when(adjoint, b.column(c)[i]) * scale;
    });
    auto frontal = blocks_.frontal_.rbegin();
    for (auto stage = layout_.stages.rbegin(); stage != layout_.stages.rend(); ++stage) {
      if (stage->kind == Kind::frontal_block) {
        solve_frontal_transposed(stage->steps, **frontal++);
        continue;
      }
      const bool whole = stage->kind == Kind::whole_blocks;
      if (!whole)
        after_summing(stage->steps, true, [&](Index k, Entry* w) { spread(upper_, k, w); });
      after_summing(stage->steps, false, [&](Index k, Entry* w) {
        if (whole && k + 1 == layout_.block_of(k).end) {
          for (Index j = layout_.block_of(k).begin; j <= k; ++j) spread(upper_, j, w);
        }
        w[k] = host::times(factors_.inverses.data()[k - first_], w[k]);
        spread(lower_, k, w);
      });
    }
    for_each_step(layout_.own, true, [&](Index k, Entry* w) {
      w[k][0] = host::conjugate_when(adjoint, w[k][0]) * blocks_.row_scales_[k - first_];
    });
    blocks_.to_steps_.template deliver<T>(ranks_, own_, x);
  }

 private:
  [[nodiscard]] Entry reduced(Index k, const Entry* w) const {
    return lower_.subtract_from(Entry{w[k][0] * blocks_.row_scales_[k - first_]}, k - first_, w);
  }
  void substitute_back(Index k, Entry* w) const {
    w[k] = upper_.subtract_from(w[k], k - first_, w);
  }
  void spread(const host::RowsView<T>& rows, Index k, Entry* w) const {
    rows.spread(w[k], rows.row(k - first_), w);
  }
  // A frontal block scales its vectors by itself.
  void unscale(Index k, Entry* w) const {
    const R scale = blocks_.column_scales_[k];
    w[k][0] = scale == 0 ? T{} : w[k][0] / scale;
  }

  void solve_frontal(Range steps, RankFactors<T>& block) {
    for_each_step(steps, true, [&](Index k, Entry* w) { w[k] = reduced(k, w); });
    block.apply(Operation::plain, own_, own_);
    then_broadcast(steps, true, [&](Index k, Entry* w) { unscale(k, w); });
  }

  void solve_frontal_transposed(Range steps, RankFactors<T>& block) {
    after_summing(steps, true, [&](Index k, Entry* w) { unscale(k, w); });
    block.apply(Operation::transpose, own_, own_);
    for_each_step(steps, true, [&](Index k, Entry* w) { spread(lower_, k, w); });
  }

  // Calls `body(k, vector)` for those of the steps that are this rank's, in each vector.
  template <class Body>
  void for_each_step(Range steps, bool upwards, const Body& body) const {
    const Range own{std::max(steps.begin, first_), std::min(steps.end, layout_.own.end)};
    for (Offset c = 0; c < w_.columns(); ++c) {
      auto* w = reinterpret_cast<Entry*>(w_.column(c));
      for (Index i = 0; i < own.size(); ++i) body(upwards ? own.begin + i : own.end - 1 - i, w);
    }
  }

  template <class Body>
  void then_broadcast(Range steps, bool upwards, const Body& body) const {
    const ItemType item(sizeof(T));
    layout_.for_each_piece(steps, upwards, [&](int rank, Range piece) {
      for_each_step(piece, upwards, body);
      for (Offset c = 0; c < w_.columns(); ++c)
        MPI_Bcast(w_.column(c) + piece.begin, piece.size(), item, rank, ranks_.comm());
    });
  }

  template <class Body>
  void after_summing(Range steps, bool upwards, const Body& body) const {
    MPI_Datatype item = is_complex<T> ? (is_single<T> ? MPI_C_FLOAT_COMPLEX : MPI_C_DOUBLE_COMPLEX)
                                      : (is_single<T> ? MPI_FLOAT : MPI_DOUBLE);
    layout_.for_each_piece(steps, upwards, [&](int rank, Range piece) {
      const bool here = rank == ranks_.rank();
      for (Offset c = 0; c < w_.columns(); ++c) {
        T* part = w_.column(c) + piece.begin;
        MPI_Reduce(here ? MPI_IN_PLACE : part, here ? part : nullptr, piece.size(), item, MPI_SUM,
                   rank, ranks_.comm());
        if (!here) std::fill_n(part, piece.size(), T{});
      }
      for_each_step(piece, upwards, body);
    });
  }

  // Calls `body(vector, i, entry, scale)` for the column of A at each row i of the caller's
  // vectors.
  template <class Body>
  void for_each_own_column(const Body& body) const {
    for (Offset c = 0; c < w_.columns(); ++c) {
      for (Index i = 0; i < std::ssize(layout_.positions); ++i) {
        const Index j = layout_.positions[i];
        body(c, i, w_.column(c)[factors_.step_of.data()[j]], blocks_.column_scales_[j]);
      }
    }
  }

  RankBlocks& blocks_;
  Ranks& ranks_;
  const BlockLayout& layout_;
  const RowFactors<T>& factors_;
  host::RowsView<T> lower_;
  host::RowsView<T> upper_;
  Index first_;  // of the own steps
  DenseView<T> w_;
  DenseView<T> own_;  // the rows of those
};

template <class T>
void RankBlocks<T>::apply(Operation operation, DenseView<const T> b, DenseView<T> x) {
  ranks_.together([&] {
    setting_.matrix.host().reserve(vectors_, layout_.n() * std::min(b.columns(), widest_pass));
  });
  for (Offset first = 0; first < b.columns(); first += widest_pass) {
    const Offset count = std::min(b.columns() - first, widest_pass);
    Sweeps sweeps(*this, count);
    if (operation == Operation::plain) {
      sweeps.solve(columns_of(b, first, count), columns_of(x, first, count));
    } else {
      sweeps.solve_transposed(columns_of(b, first, count), columns_of(x, first, count),
                              operation == Operation::adjoint);
    }
  }
}

#define FROND_INSTANTIATE(T) \
  template void RankBlocks<T>::apply(Operation, DenseView<const T>, DenseView<T>);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::mpi
