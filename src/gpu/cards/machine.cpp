#include "gpu/cards/machine.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "core/message.hpp"

namespace frond::detail::gpu {
namespace {

constexpr int oldest_architecture = 80;
constexpr Card h200{
    .architecture = 90, .multiprocessors = 132, .clock_hertz = 1.98e9, .bytes_per_second = 4.8e12};

std::atomic<const Machine*> stand_in = nullptr;

std::string capability_name(int architecture) {
  return message({architecture / 10, ".", architecture % 10});
}

std::string version_name(int version) {
  return message({"CUDA ", version / 1000, ".", version % 1000 / 10});
}

std::string old_driver(const Machine& here, int needed_version) {
  return message({"the NVIDIA driver is too old: it supports ", version_name(here.driver_version),
                  ", and this build needs ", version_name(needed_version)});
}

// A binary runs on the later cards of its own major version. PTX runs on any later card, but only
// a driver as new as the toolkit can compile it.
std::string lack_of_code(const Machine& here, int index) {
  const int architecture = here.cards[index].architecture;
  bool by_ptx = false;
  std::string built;
  for (const Code& code : here.code) {
    built += (built.empty() ? "" : ", ") + capability_name(code.architecture);
    if (code.architecture > architecture) continue;
    if (code.binary && code.architecture / 10 == architecture / 10) return {};
    by_ptx = by_ptx || code.ptx;
  }
  if (!by_ptx) {
    return message({"GPU ", index, " has compute capability ", capability_name(architecture),
                    ", and this build has code for ", built, " alone: build with ",
                    "CMAKE_CUDA_ARCHITECTURES=", architecture});
  }
  return here.driver_version < here.toolkit_version ? old_driver(here, here.toolkit_version) : "";
}

double single_flops(const Card& card) {
  const int lanes = card.architecture <= 80 ? 64 : 128;  // of a multiprocessor
  return 2.0 * lanes * card.multiprocessors * card.clock_hertz;
}

double double_flops(const Card& card) {
  return single_flops(card) / card.single_to_double * (has_double_tensor_cores(card) ? 2 : 1);
}

}  // namespace

const Machine& machine() {
  if (const Machine* other = stand_in) return *other;
  static const Machine& surveyed = *new Machine(survey());  // other threads may use it during exit
  return surveyed;
}

StandIn::StandIn(Machine description)
    : machine_(std::move(description)), replaced_(stand_in.exchange(&machine_)) {}

StandIn::~StandIn() {
  stand_in = replaced_;
}

std::vector<Code> code_for(const std::vector<int>& architectures, std::string_view setting) {
  const std::string items = message({" ", setting, " "});
  std::vector<Code> list;
  for (const int architecture : architectures) {
    const auto named = [&](std::string_view suffix) {
      return items.find(message({" ", architecture, suffix, " "})) != std::string::npos;
    };
    const bool both = named("") || named("-real") == named("-virtual");
    list.push_back({architecture, both || named("-real"), both || named("-virtual")});
  }
  return list;
}

std::string obstacle(int index) {
  const Machine& here = machine();
  if (here.toolkit_version == 0) return "Frond was built without CUDA";
  if (here.driver_version == 0) return "there is no NVIDIA driver";
  // A driver serves all the toolkits of its own major version.
  const int major_version = here.toolkit_version / 1000 * 1000;
  if (here.driver_version < major_version) return old_driver(here, major_version);
  if (!here.failure.empty()) return "the NVIDIA driver failed: " + here.failure;
  if (here.cards.empty()) return "the NVIDIA driver shows no GPU";
  if (index < 0 || index >= std::ssize(here.cards)) {
    return message({"GPU ", index, " was asked for, and there are ", here.cards.size()});
  }
  const Card& card = here.cards[index];
  if (card.architecture < oldest_architecture) {
    return message({"GPU ", index, " has compute capability ", capability_name(card.architecture),
                    ", and Frond needs ", capability_name(oldest_architecture)});
  }
  if (card.prohibited) return message({"the compute mode of GPU ", index, " prohibits its use"});
  if (!card.has_memory_pools) {
    return message({"the driver offers no stream-ordered memory on GPU ", index});
  }
  return lack_of_code(here, index);
}

std::string notable_obstacle(int index) {
  const Machine& here = machine();
  return here.cards.empty() && here.failure.empty() ? "" : obstacle(index);
}

bool has_double_tensor_cores(const Card& card) {
  return card.architecture == 80 || card.architecture == 90;
}

bool has_quick_half_products(const Card& card) {
  return has_double_tensor_cores(card) || card.architecture / 10 == 10;
}

Slowdown slowdown_of(const Card& card) {
  // Some virtual and integrated cards report no clock.
  const auto ratio = [](double fitted, double rate) { return rate > 0 ? fitted / rate : 1; };
  return {ratio(double_flops(h200), double_flops(card)),
          ratio(single_flops(h200), single_flops(card)),
          ratio(h200.bytes_per_second, card.bytes_per_second)};
}

Slowdown slowdown_of(int index) {
  const std::vector<Card>& cards = machine().cards;
  return index < std::ssize(cards) ? slowdown_of(cards[index]) : Slowdown{};
}

}  // namespace frond::detail::gpu
