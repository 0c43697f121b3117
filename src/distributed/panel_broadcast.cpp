// Place 0 is the panel's rank, which sends to places 1 and 2. From place 2 on, place p sends to
// places 2p - 1 and 2p.
#include "distributed/panel_broadcast.hpp"

namespace frond::detail::mpi {
namespace {

constexpr int panel_tag = 1;

int place_of(const ColumnBlocks& plan, Index k, int rank) {
  int place = 0;
  while (plan.rank_due(k, place) != rank) ++place;
  return place;
}

}  // namespace

PanelBroadcast::PanelBroadcast(const Ranks& group, const ColumnBlocks& plan, Index slots,
                               std::size_t item_bytes)
    : group_(group), plan_(plan), slots_(slots), item_(item_bytes) {
  sends_.fill(MPI_REQUEST_NULL);
}

void PanelBroadcast::receive(Index k, void* data, Offset items) {
  const int place = place_of(plan_, k, group_.rank());
  const int from = plan_.rank_due(k, place <= 2 ? 0 : (place + 1) / 2);
  MPI_Irecv(data, static_cast<int>(items), item_, from, panel_tag, group_.comm(), &arrival_);
}

void PanelBroadcast::send(Index k, const void* data, Offset items) {
  const int place = place_of(plan_, k, group_.rank());
  const int first = place == 0 ? 1 : 2 * place - 1;
  for (int child = 0; child < 2 && place != 1 && first + child < group_.size(); ++child) {
    MPI_Isend(data, static_cast<int>(items), item_, plan_.rank_due(k, first + child), panel_tag,
              group_.comm(), &sends_of(k)[child]);
  }
}

bool PanelBroadcast::complete(std::span<MPI_Request> requests, bool wait) {
  const auto count = static_cast<int>(requests.size());
  int done = 1;
  if (wait) {
    MPI_Waitall(count, requests.data(), MPI_STATUSES_IGNORE);
  } else {
    MPI_Testall(count, requests.data(), &done, MPI_STATUSES_IGNORE);
  }
  return done != 0;
}

}  // namespace frond::detail::mpi
