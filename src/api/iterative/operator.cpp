// The public `SparseOperator`, and the caller's function as an `Operator`.
#include <frond/operator.hpp>

#include "core/message.hpp"
#include "solver/guard.hpp"
#include "solver/iterative/sparse_operator.hpp"
#include "solver/workspace.hpp"

namespace frond {
namespace detail {
namespace {

template <class T>
class FunctionSource final : public OperatorSource<T> {
 public:
  FunctionSource(Memory memory, ApplyFunction<T> function)
      : memory_(memory), function_(std::move(function)) {}

  [[nodiscard]] ApplyFunction<T> bind(Stream /*stream*/) const override {
    return std::cref(function_);
  }
  [[nodiscard]] std::int64_t layout_version() const override { return 0; }
  [[nodiscard]] Memory memory() const override { return memory_; }
  [[nodiscard]] bool foreign() const override { return true; }
  [[nodiscard]] bool known_linear() const override { return false; }
  [[nodiscard]] const SparseOperator<T>* matrix() const override { return nullptr; }

 private:
  Memory memory_;
  ApplyFunction<T> function_;
};

}  // namespace

}  // namespace detail

template <Scalar T>
SparseOperator<T>::SparseOperator(const MatrixView<T>& a, const Context& context) {
  detail::run_guarded(context, detail::packing_work(a, context),
                      [&] { data_ = std::make_shared<detail::SparseOperatorData<T>>(a, context); });
}

template <Scalar T>
const detail::SparseOperatorData<T>& SparseOperator<T>::data() const {
  if (!data_) detail::refuse({"the operator has been moved from"});
  return *data_;
}

template <Scalar T>
void SparseOperator<T>::apply(DenseView<const T> x, DenseView<T> y, Workspace& workspace) const {
  using detail::iterative::numbers;
  const auto* work = detail::check_apply<T>(workspace, data().target.executor(), 0, x, y, n());
  if (work == nullptr) return;
  if (x.data() == y.data()) detail::refuse({"a product cannot overwrite its own operand"});
  for (std::int64_t j = 0; j < x.columns(); ++j) {
    data_->matrix->multiply(numbers(x.column(j)), numbers(y.column(j)), work->stream);
  }
}

template <Scalar T>
Workspace SparseOperator<T>::workspace(std::int64_t max_rhs) const {
  return workspace(max_rhs, data().target.executor()->context().stream());
}

template <Scalar T>
Workspace SparseOperator<T>::workspace(std::int64_t max_rhs, Stream stream) const {
  return detail::make_workspace(data().target.executor(), 0, max_rhs, stream,
                                [](detail::Offset /*columns*/) { return 0; });
}

template <Scalar T>
Memory SparseOperator<T>::memory() const {
  return data().target.memory();
}

template <Scalar T>
std::int64_t SparseOperator<T>::n() const {
  return data().n;
}

template <Scalar T>
Operator<T>::Operator(Memory memory, ApplyFunction<T> function) {
  if (!function) detail::refuse({"the operator's function is empty"});
  source_ = detail::guarded(
      [&] { return std::make_shared<detail::FunctionSource<T>>(memory, std::move(function)); });
}

#define FROND_INSTANTIATE(T)        \
  template class SparseOperator<T>; \
  template class Operator<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond
