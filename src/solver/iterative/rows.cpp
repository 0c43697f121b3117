#include "solver/iterative/rows.hpp"

#include "core/costs.hpp"
#include "gpu/iterative/vectors.hpp"
#include "solver/bring.hpp"
#include "solver/open_target.hpp"
#include "solver/planning/placement.hpp"
#include "solver/planning/planning.hpp"

namespace frond::detail {
namespace {

template <class T>
bool is_plain_csr(const MatrixView<T>& a) {
  const PatternView& pattern = a.pattern();
  return pattern.format() == Format::csr && pattern.storage() == Storage::full &&
         pattern.base() == 0 && pattern.outer().width() == 4 && pattern.inner().width() == 4 &&
         pattern.nnz() > 0 && a.values().rows() == pattern.nnz() && a.values().columns() == 1 &&
         a.values().data() != nullptr;
}

}  // namespace

template <class T>
std::unique_ptr<iterative::VectorBackend<T>> make_vectors(
    const std::shared_ptr<Executor>& executor) {
  return executor->memory() == Memory::host ? iterative::make_host_vectors<T>(executor)
                                            : gpu::make_vectors<T>(executor);
}

template <class T>
VectorTarget<T>::VectorTarget(const Context& context, Memory memory, const Settings& settings)
    : Target<T>(open_target<T>(
          context, beside(memory, context).device() == Device::cpu ? Device::cpu : Device::gpu,
          settings)),
      vectors(make_vectors<T>(this->executor())) {}

template <class T>
double packing_work(const MatrixView<T>& a, const Context& context) {
  const bool stays_on_device = is_plain_csr(a) && a.pattern().memory() == Memory::device &&
                               a.values().memory() == Memory::device &&
                               context.device() != Device::cpu;
  return stays_on_device ? 0 : cost::passes_in_packing * static_cast<double>(a.pattern().nnz());
}

template <class T>
Rows<T>::Rows(const VectorTarget<T>& target, const MatrixView<T>& a) {
  const PatternView& pattern = a.pattern();
  const std::shared_ptr<Executor>& executor = target.executor();
  check_sizes(pattern);
  if (is_plain_csr(a)) {
    const auto n = static_cast<Index>(pattern.n());
    const auto nnz = static_cast<Index>(pattern.nnz());
    csr_ = {n, nnz,
            bring(executor, pattern.outer().data(), Offset{n} + 1, pattern.memory(), offsets_),
            bring(executor, pattern.inner().data(), nnz, pattern.memory(), columns_),
            bring(executor, a.values().data(), nnz, a.values().memory(), values_)};
    if (target.vectors->well_formed(csr_)) return;
  }
  // This also names the fault of a plain matrix that is not well formed.
  input_ = read_input(pattern, Settings(), executor->context());
  check_values(input_.value_count, a.values());
  resident_.emplace(target, input_).load(a.values(), true);
  csr_ = resident_->csr();
}

#define FROND_INSTANTIATE(T)                                          \
  template std::unique_ptr<iterative::VectorBackend<T>> make_vectors( \
      const std::shared_ptr<Executor>&);                              \
  template struct VectorTarget<T>;                                    \
  template double packing_work(const MatrixView<T>&, const Context&); \
  template class Rows<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
