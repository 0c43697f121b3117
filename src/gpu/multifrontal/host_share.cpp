#include "gpu/multifrontal/host_share.hpp"

#include <algorithm>

#include "core/tasks.hpp"
#include "gpu/runtime/cuda.hpp"

namespace frond::detail::gpu {
namespace {

// How much of the matrix's values a plan reads.
std::size_t entries_read(const Plan& plan) {
  Index last = none;
  for (const Index entry : plan.lower.entry) last = std::max(last, entry);
  for (const Index entry : plan.upper.entry) last = std::max(last, entry);
  return last + 1;
}

template <class X>
Buffer<X> fetch(const std::shared_ptr<Executor>& host, const X* from, std::size_t count,
                Stream stream) {
  Buffer<X> buffer(host, count);
  download(buffer.data(), from, count, stream);
  return buffer;
}

// A block of device memory, filled on the host.
class Staging {
 public:
  Staging(const std::shared_ptr<Executor>& host, Address base, Offset bytes)
      : base_(base), buffer_(host, bytes) {}

  template <class X>
  [[nodiscard]] X* mirror(Address address) const {
    return reinterpret_cast<X*>(buffer_.data() + (address - base_));
  }
  void send(Stream stream) const {
    upload(at<std::byte>(base_), buffer_.data(), buffer_.size(), stream);
  }

 private:
  Address base_;
  Buffer<std::byte> buffer_;
};

}  // namespace

template <class T>
HostShare<T>::HostShare(std::shared_ptr<Executor> host, const std::shared_ptr<const Plan>& plan,
                        Method method, const FrontTable& table, const HostSplit& split)
    : host_(std::move(host)), n_(plan->tree.n()) {
  if (split.fronts.empty()) return;
  std::vector<Index> tree_roots;
  for (const Index f : split.roots) tree_roots.push_back(table.tree_index[f]);
  nnz_ = entries_read(*plan);
  std::sort(tree_roots.begin(), tree_roots.end());
  subtrees_ = make_subtree_factors<T>(host_, plan, method, tree_roots);
}

template <class T>
FactorSummary HostShare<T>::factor(const ScaledValues<T>& a, const Pivoting& pivoting,
                                   FrontLayout& layout, Stream stream) {
  if (!subtrees_) return {};
  const Buffer<T> values = fetch(host_, a.values, nnz_, stream);
  const Buffer<Real<T>> row_scale = fetch(host_, a.row_scale, n_, stream);
  const Buffer<Real<T>> column_scale = fetch(host_, a.column_scale, n_, stream);
  FactorSummary summary =
      subtrees_->factor({values.data(), row_scale.data(), column_scale.data()}, pivoting);
  if (summary.outcome == FactorSummary::Outcome::complete) upload_fronts(layout, stream);
  return summary;
}

template <class T>
void HostShare<T>::upload_fronts(FrontLayout& layout, Stream stream) const {
  FrontTable& table = layout.table();
  const HostSplit& split = layout.split();
  const Arithmetic arithmetic = layout.arithmetic();
  for (const Index f : split.fronts) {
    const FrontShape shape = subtrees_->shape(table.tree_index[f]);
    table.fronts[f].summed = shape.summed;
    table.fronts[f].eliminated = shape.eliminated;
  }
  const PlacedImport placed = layout.import();

  const Staging factors(host_, placed.factors, placed.factor_bytes);
  parallel_for(std::ssize(split.fronts), 16, [&](Offset begin, Offset end) {
    for (const Index f : std::span(split.fronts).subspan(begin, end - begin)) {
      const Front& front = table.fronts[f];
      subtrees_->export_front(
          table.tree_index[f],
          {.lower = factors.mirror<T>(front.lower),
           .upper = arithmetic.lu() ? factors.mirror<T>(front.upper) : nullptr,
           .stride = front.stride,
           .inverse_d = arithmetic.has_d() ? factors.mirror<T>(front.inverse_d) : nullptr,
           .rows = factors.mirror<Index>(front.rows),
           .columns = arithmetic.lu() ? factors.mirror<Index>(front.columns) : nullptr});
    }
  });
  factors.send(stream);

  const Staging contributions(host_, placed.contributions, placed.contribution_bytes);
  parallel_each(std::ssize(split.roots), [&](Offset k) {
    const Front& front = table.fronts[split.roots[k]];
    const ContributionLayout layout(front.boundary);
    for (Index j = 0; j < front.boundary; ++j) {
      T* lower = contributions.mirror<T>(front.contribution) + layout.column(j) + j;
      subtrees_->export_contribution(table.tree_index[split.roots[k]], j, lower,
                                     arithmetic.lu() ? lower + layout.size() : nullptr);
    }
  });
  contributions.send(stream);
}

#define FROND_INSTANTIATE(T) template class HostShare<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
