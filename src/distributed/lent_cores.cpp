// A launcher often binds each rank to a core. So the work runs in a new thread, which may use the
// cores of all. Its team inherits that, and ends with it, and the caller's threads stay as they
// were.
#include "distributed/lent_cores.hpp"

#include <omp.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <system_error>
#include <thread>

#include "core/quotas.hpp"

namespace frond::detail::mpi {
namespace {

// A rank that waits wakes so often, which takes a hundredth of its core.
constexpr std::chrono::microseconds nap{500};

struct Loan {
  cpu_set_t cores{};
  int threads = 0;
};

Loan pool_cores(const Ranks& ranks, int threads) {
  Loan loan{.threads = threads};
  sched_getaffinity(0, sizeof loan.cores, &loan.cores);
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(ranks.comm(), MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  MPI_Allreduce(MPI_IN_PLACE, &loan.cores, sizeof loan.cores, MPI_BYTE, MPI_BOR, machine);
  MPI_Allreduce(MPI_IN_PLACE, &loan.threads, 1, MPI_INT, MPI_SUM, machine);
  MPI_Comm_free(&machine);
  return loan;
}

// OpenMP would bind the new threads to this rank's own places.
bool may_borrow() {
  int level = MPI_THREAD_SINGLE;
  MPI_Query_thread(&level);
  return level >= MPI_THREAD_FUNNELED && omp_get_proc_bind() == omp_proc_bind_false;
}

// A control group may grant fewer cores than are asked for.
int take_cores(Loan loan) {
  sched_setaffinity(0, sizeof loan.cores, &loan.cores);
  sched_getaffinity(0, sizeof loan.cores, &loan.cores);
  return std::min({loan.threads, CPU_COUNT(&loan.cores), cpu_quota()});
}

void run_on(Ranks& ranks, const Loan& loan, int own_threads, Callback<> body) {
  if (loan.threads == own_threads || !may_borrow()) return ranks.attempt(body);
  const auto work = [&] {
    ranks.attempt([&] { with_threads(std::max(take_cores(loan), own_threads), body); });
  };
  ranks.attempt([&] {
    try {
      std::thread(work).join();
    } catch (const std::system_error&) {  // the process may have no more threads
      body();
    }
  });
}

}  // namespace

void run_on_lent_cores(Ranks& ranks, int threads, Callback<> body) {
  const Loan loan = pool_cores(ranks, threads);
  if (ranks.is_first()) run_on(ranks, loan, threads, body);
  // A rank that waits in MPI keeps its core busy.
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(ranks.comm(), &request);
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), done == 0;)
    std::this_thread::sleep_for(nap);
  ranks.agree(false);
}

}  // namespace frond::detail::mpi
