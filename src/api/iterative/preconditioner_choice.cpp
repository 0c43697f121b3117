// The public `PreconditionerChoice`.
#include <frond/preconditioner_choice.hpp>

#include "core/message.hpp"
#include "iterative/krylov.hpp"
#include "solver/guard.hpp"
#include "solver/incomplete/planning.hpp"
#include "solver/iterative/chooser.hpp"
#include "solver/iterative/rows.hpp"

namespace frond {

// Fetching a matrix from a GPU would cost more than a wrong choice does.
template <Scalar T>
PreconditionerChoice::PreconditionerChoice(const MatrixView<T>& a, const Options& options,
                                           const Context& context) {
  using namespace detail;
  run_guarded(context, packing_work(a, context), [&] {
    check_sizes(a.pattern());
    MatrixTraits traits{a.pattern().n(), a.pattern().nnz(),
                        place_incomplete(a.pattern().nnz(), context).device != Device::cpu};
    traits.set_up_on_gpu =
        may_stay_on_device(a.pattern(), data_of(Options(options).fill_level(0)), context);
    if (a.values().memory() == Memory::host && a.pattern().memory() == Memory::host &&
        data_of(options).fill_level < 0) {
      const VectorTarget<T> host(
          Context::cpu().with_threads(context.threads()).with_allocator(context.allocator()),
          Memory::host);
      read_traits(Rows<T>(host, a).csr(), traits);
    }
    state_ = std::make_unique<Chooser>(traits, options,
                                       iterative::relative_tolerance<T>(data_of(options)));
  });
}

PreconditionerChoice::PreconditionerChoice(PreconditionerChoice&& other) noexcept = default;
PreconditionerChoice& PreconditionerChoice::operator=(PreconditionerChoice&& other) noexcept =
    default;
PreconditionerChoice::~PreconditionerChoice() = default;

detail::Chooser& PreconditionerChoice::state() const {
  if (!state_) detail::refuse({"the choice has been moved from"});
  return *state_;
}

bool PreconditionerChoice::jacobi() const {
  return state().jacobi;
}

bool PreconditionerChoice::keeps_jacobi(std::int64_t iteration, double relative_residual) {
  return detail::guarded([&] { return state().keeps_jacobi(iteration, relative_residual); });
}

const Options& PreconditionerChoice::options() const {
  return state().options;
}

#define FROND_INSTANTIATE(T)                                                                \
  template PreconditionerChoice::PreconditionerChoice(const MatrixView<T>&, const Options&, \
                                                      const Context&);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond
