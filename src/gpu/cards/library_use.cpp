#include "gpu/cards/library_use.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/message.hpp"
#include "gpu/cards/machine.hpp"
#include "gpu/cards/shared_library.hpp"

namespace frond::detail::gpu {
namespace {

// From here the blocks of a contribution are wide and aligned (ContributionLayout).
constexpr Index fewest_rows = 768;

}  // namespace

LibraryChoice requested_library_choice() {
  const char* value = std::getenv("FROND_CUBLAS");
  const std::string_view name = value != nullptr ? value : "";
  if (name.empty() || name == "auto") return LibraryChoice::automatic;
  if (name == "always") return LibraryChoice::always;
  if (name == "never") return LibraryChoice::never;
  refuse({"FROND_CUBLAS is '", name, "', but must be auto, always or never"});
}

LibraryUse library_use(const Card& card, bool double_precision, LibraryChoice choice) {
  if (choice == LibraryChoice::never) return {.rows = LibraryUse::never};
  const bool split = !double_precision && has_quick_half_products(card);
  if (choice == LibraryChoice::always) {
    return {.rows = 1, .pivots = 1, .contribution_pivots = 1, .panel_rows = 1, .split = split};
  }
  // A call pays once its product outlasts its launch, which on a slower card is sooner.
  const Slowdown slowdown = slowdown_of(card);
  LibraryUse use{.split = split};
  const double rows = use.rows / (double_precision ? slowdown.double_flops : slowdown.single_flops);
  use.rows = std::max(fewest_rows, round_up(static_cast<Index>(rows), 256));
  return use;
}

LibraryUse library_use(int index, bool double_precision) {
  const std::vector<Card>& cards = machine().cards;
  LibraryUse use = library_use(index < std::ssize(cards) ? cards[index] : Card{}, double_precision,
                               requested_library_choice());
  use.load = [] { return cublas_library().failure.empty(); };
  return use;
}

}  // namespace frond::detail::gpu
