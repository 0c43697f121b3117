#include "distributed/ranks.hpp"

#include <algorithm>
#include <cstdio>
#include <limits>
#include <new>
#include <utility>

#include "core/message.hpp"

namespace frond::detail::mpi {
namespace {

constexpr Offset max_count = std::numeric_limits<Index>::max() - 1;

}  // namespace

ItemType::ItemType(std::size_t bytes) {
  MPI_Type_contiguous(static_cast<int>(bytes), MPI_BYTE, &type_);
  MPI_Type_commit(&type_);
}

void Shares::resize(int ranks) {
  starts.assign(ranks + 1, 0);
  counts.assign(ranks, 0);
}

void Shares::add_up(std::string_view what) {
  for (std::size_t r = 0; r < counts.size(); ++r) {
    if (Offset{starts[r]} + counts[r] > max_count)
      refuse({"the ranks together have over ", max_count, " ", what, ", which is the limit"});
    starts[r + 1] = starts[r] + counts[r];
  }
}

int Shares::owner(Index item) const {
  return static_cast<int>(std::ranges::upper_bound(starts, item) - starts.begin()) - 1;
}

Ranks::Ranks(MPI_Comm given) {
  MPI_Comm own = MPI_COMM_NULL;
  MPI_Comm_dup(given, &own);
  adopt(own);
}

Ranks::Ranks(const Ranks& all, Range members) {
  MPI_Group whole = MPI_GROUP_NULL;
  MPI_Group part = MPI_GROUP_NULL;
  int range[1][3] = {{members.begin, members.end - 1, 1}};
  MPI_Comm_group(all.comm_, &whole);
  MPI_Group_range_incl(whole, 1, range, &part);
  MPI_Comm own = MPI_COMM_NULL;
  MPI_Comm_create_group(all.comm_, part, members.size(), &own);
  MPI_Group_free(&part);
  MPI_Group_free(&whole);
  adopt(own);
}

// The ranks could not agree on a failure of MPI itself.
void Ranks::adopt(MPI_Comm comm) {
  comm_ = comm;
  MPI_Comm_set_errhandler(comm_, MPI_ERRORS_ARE_FATAL);
  MPI_Comm_rank(comm_, &rank_);
  MPI_Comm_size(comm_, &size_);
}

Ranks& Ranks::operator=(Ranks&& other) noexcept {
  std::swap(comm_, other.comm_);
  std::swap(rank_, other.rank_);
  std::swap(size_, other.size_);
  std::swap(trouble_, other.trouble_);
  return *this;
}

Ranks::~Ranks() {
  int finalized = 0;
  MPI_Finalized(&finalized);
  if (comm_ != MPI_COMM_NULL && finalized == 0) MPI_Comm_free(&comm_);
}

void Ranks::attempt(Callback<> body) noexcept {
  if (trouble_) return;
  const auto note = [&](ErrorCode code, const char* text) {
    Trouble& trouble = trouble_.emplace(Trouble{code, {}});
    std::snprintf(trouble.text.data(), trouble.text.size(), "%s", text);
  };
  try {
    body();
  } catch (const Error& error) {
    note(error.code(), error.what());
  } catch (const std::bad_alloc&) {
    note(ErrorCode::out_of_memory, "out of host memory");
  } catch (const std::exception& error) {
    note(ErrorCode::cancelled, error.what());
  } catch (...) {
    note(ErrorCode::cancelled, "the progress callback threw an exception");
  }
}

void Ranks::agree(bool named) {
  int lowest = trouble_ ? rank_ : size_;
  MPI_Allreduce(MPI_IN_PLACE, &lowest, 1, MPI_INT, MPI_MIN, comm_);
  if (lowest == size_) return;
  Trouble trouble = std::exchange(trouble_, std::nullopt).value_or(Trouble{});
  MPI_Bcast(&trouble, sizeof trouble, MPI_BYTE, lowest, comm_);
  const char* text = trouble.text.data();
  throw Error(trouble.code, named ? message({text, " (on rank ", lowest, ")"}) : text);
}

bool Ranks::any(bool holds) const {
  int flag = holds ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, &flag, 1, MPI_INT, MPI_MAX, comm_);
  return flag != 0;
}

Shares Ranks::shares(Offset count, std::string_view what) {
  Shares result;
  together([&] { result.resize(size_); });
  const auto own = static_cast<int>(std::min(count, max_count + 1));
  MPI_Allgather(&own, 1, MPI_INT, result.counts.data(), 1, MPI_INT, comm_);
  result.add_up(what);
  return result;
}

const Ranks& Groups::join(const Ranks& all, Range members) {
  Ranks& group = made_[{members.begin, members.end}];
  if (group.size() == 0) group = Ranks(all, members);
  return group;
}

}  // namespace frond::detail::mpi
