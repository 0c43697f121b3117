#include "gpu/multifrontal/mock_device.hpp"

#include <stdexcept>

namespace frond::detail::test {

using namespace gpu;

namespace {

template <class Task>
std::span<Task> list_at(Address address, std::size_t count) {
  return {reinterpret_cast<Task*>(address), count};  // NOLINT(performance-no-int-to-ptr)
}

template <class Task>
std::span<Task> tasks_of(const Launch& launch) {
  return list_at<Task>(launch.tasks, launch.count);
}

bool meet(Range a, Range b) {
  return std::max(a.begin, b.begin) < std::min(a.end, b.end);
}

}  // namespace

MockDevice::MockDevice(const FrontTable& table, Arithmetic arithmetic, int failing_percent,
                       int seed)
    : table_(table),
      arithmetic_(arithmetic),
      failing_percent_(failing_percent),
      random_(seed),
      program_(
          [this](Offset bytes) {
            return reinterpret_cast<Address>(chunks_.emplace_back(bytes).data());
          },
          1 << 16),
      uploaded_(table.size()),
      contributions_(table.size()),
      panels_(table.size()) {}

void MockDevice::run(Range changed) {
  for (Index f = changed.begin; f < changed.end; ++f) uploaded_[f] = table_.fronts[f];
  const Program::News news = program_.take_news();
  for (const auto [to, bytes] : news.uploads) {
    std::ranges::copy(bytes, list_at<std::byte>(to, bytes.size()).begin());
  }
  for (const Command& command : news.commands) {
    const auto* launch = std::get_if<Launch>(&command);
    if (launch == nullptr || launch->kernel != Kernel::small) continue;
    for (const Index f : tasks_of<Index>(*launch)) {
      Front& front = uploaded_[f];
      const bool delays = front.boundary > 0 && random_() % 100 < failing_percent_;
      if (delays) front.eliminated = static_cast<Index>(random_() % (front.summed + 1));
    }
  }
}

void MockDevice::read_steps(Address from, std::span<StepTask> tasks) {
  const auto on_device = list_at<StepTask>(from, tasks.size());
  for (StepTask& step : on_device) draw_outcome(step, failing_percent_, random_);
  std::ranges::copy(on_device, tasks.begin());
}

void MockDevice::read_partners(Address /*from*/, std::span<Partner> partners) {
  for (Partner& partner : partners)
    partner = {Index(random_() % partners.size()), std::uint32_t(random_())};
}

bool MockDevice::read_eliminated(Range fronts, std::span<Index> eliminated) {
  for (Index f = fronts.begin; f < fronts.end; ++f) {
    eliminated[f - fronts.begin] = uploaded_[f].eliminated;
  }
  return true;
}

// Every command follows the main lane, so only what the side lanes have in hand can race.
void MockDevice::touch(int lane, const Access& access) {
  for (int other = main_lane + 1; other < lane_count; ++other) {
    for (const Access& held : unjoined_[other]) {
      if (other == lane || held.front != access.front || held.half != access.half) continue;
      ASSERT_FALSE((held.writes || access.writes) && meet(held.rows, access.rows) &&
                   meet(held.columns, access.columns))
          << "lanes " << lane << " and " << other << " race in front " << access.front
          << ", from column " << access.columns.begin;
    }
  }
  if (lane != main_lane) unjoined_[lane].push_back(access);
}

void MockDevice::touch_halves(int lane, Index f, Range rows, Range columns, bool writes) {
  for (int half = 0; half < 2; ++half) touch(lane, {f, half, rows, columns, writes});
}

void MockDevice::assemble(int lane, Index f, Range columns) {
  const Front& front = table_.fronts[f];
  for (Index c = front.child_begin; c < front.child_end; ++c) {
    touch_halves(lane, c, {0, table_.fronts[c].size()}, {0, table_.fronts[c].size()}, false);
  }
  touch_halves(lane, f, {0, front.size()}, columns, true);
}

// An update stops where the columns of its pivots do.
void MockDevice::expect_rows(Index f, Range pivots, Index rows_left_out) const {
  const OpenPanel& panel = panels_[f];
  EXPECT_FALSE(panel.inverted);
  EXPECT_EQ(rows_left_out, meet(pivots, panel.columns) ? panel.rows_left_out : 0);
  EXPECT_TRUE(rows_left_out == 0 || pivots.begin >= panel.columns.begin);
}

void MockDevice::update(int lane, const ColumnTask& task) {
  const Range rows{task.column_begin, table_.fronts[task.front].size() - task.rows_left_out};
  expect_rows(task.front, {task.pivot_begin, task.pivot_end}, task.rows_left_out);
  touch_halves(lane, task.front, rows, {task.pivot_begin, task.pivot_end}, false);
  touch_halves(lane, task.front, rows, {task.column_begin, task.column_end}, true);
  if (!ledgers_.contains(task.front)) return;
  for (PivotLedger& ledger : ledgers_[task.front]) ledger.update(task);
}

void MockDevice::step(int lane, const StepTask& task) {
  const Range block{task.begin, task.begin + task.width};
  OpenPanel& panel = panels_[task.front];
  if (panel.rows_left_out == 0 && task.rows_left_out > 0) panel = {block, task.rows_left_out};
  EXPECT_EQ(task.rows_left_out, panel.rows_left_out);
  if (task.rows_left_out > 0) panel.columns.end = block.end;
  touch_halves(lane, task.front, {task.begin, table_.fronts[task.front].size()}, block, true);
  if (arithmetic_.method != Method::cholesky) {
    touch_halves(lane, task.front, block, {0, task.begin}, true);
  }
}

void MockDevice::swap(int lane, const SwapTask& task) {
  for (Index k = 0; k < task.count; ++k) {
    for (const Index j : {task.from[k], task.to[k]}) {
      touch_halves(lane, task.front, {j, j + 1}, {0, j}, true);
      touch_halves(lane, task.front, {j, table_.fronts[task.front].size()}, {j, j + 1}, true);
    }
  }
  for (PivotLedger& ledger : ledgers_.at(task.front)) ledger.swap(task);
}

void MockDevice::follow(const Launch& launch) {
  const int lane = launch.lane;
  switch (launch.kernel) {
    case Kernel::small:
      for (const Index f : tasks_of<Index>(launch)) {
        begun_.push_back(f);
        assemble(lane, f, {0, table_.fronts[f].size()});
        if (SmallLayout(table_.fronts[f], false).contributes) ++contributions_[f];
      }
      break;
    case Kernel::gather:
      for (const ColumnTask& task : tasks_of<ColumnTask>(launch)) {
        const Front& front = table_.fronts[task.front];
        assemble(lane, task.front,
                 {task.column_begin + front.inherited(), task.column_end + front.inherited()});
        if (task.column_begin > 0) {
          ++contributions_[task.front];
          continue;
        }
        begun_.push_back(task.front);
        ledgers_[task.front].assign(arithmetic_.halves(), PivotLedger(front.size()));
      }
      break;
    case Kernel::add_crowds:
      for (const CrowdTask& task : tasks_of<CrowdTask>(launch)) {
        const Front& front = table_.fronts[task.front];
        const bool panel = task.column_begin == 0;
        assemble(
            lane, task.front,
            panel ? Range{front.inherited(), front.summed} : Range{front.summed, front.size()});
        EXPECT_TRUE(panel || contributions_[task.front] == 1);
      }
      break;
    case Kernel::add_entries:
    case Kernel::inherit:
      EXPECT_EQ(lane, main_lane);
      break;
    case Kernel::step:
      for (const StepTask& task : tasks_of<StepTask>(launch)) {
        step(lane, task);
        for (PivotLedger& ledger : ledgers_.at(task.front)) ledger.step(task);
      }
      break;
    case Kernel::invert_diagonal:
      for (const ColumnTask& task : tasks_of<ColumnTask>(launch)) {
        OpenPanel& panel = panels_[task.front];
        EXPECT_EQ((Range{task.column_begin, task.column_end}), panel.columns);
        touch_halves(lane, task.front, panel.columns, panel.columns, true);
        panel.inverted = !panel.inverted;
        if (panel.inverted) continue;
        EXPECT_EQ(panel.rows_left_out, 0);
        panel = {};
      }
      break;
    case Kernel::restore:
      for (const StepTask& task : tasks_of<StepTask>(launch)) step(lane, task);
      break;
    case Kernel::swap:
      for (const SwapTask& task : tasks_of<SwapTask>(launch)) swap(lane, task);
      break;
    case Kernel::update:
      for (const ColumnTask& task : tasks_of<ColumnTask>(launch)) update(lane, task);
      break;
    case Kernel::contribute:
      for (const ColumnTask& task : tasks_of<ColumnTask>(launch)) {
        EXPECT_EQ(task.pivot_end, table_.fronts[task.front].eliminated);
        ++contributions_[task.front];
        update(lane, task);
      }
      break;
    case Kernel::partners:
      for (const FinishTask& task : tasks_of<FinishTask>(launch)) {
        const Range rest{task.begin, table_.fronts[task.front].size()};
        touch_halves(lane, task.front, rest, rest, false);
        for (const PivotLedger& ledger : ledgers_.at(task.front)) ledger.expect_up_to_date();
      }
      break;
    case Kernel::finish:
      for (const FinishTask& task : tasks_of<FinishTask>(launch)) {
        const Index size = table_.fronts[task.front].size();
        touch_halves(lane, task.front, {task.begin, size}, {0, size}, true);
        for (PivotLedger& ledger : ledgers_.at(task.front)) {
          for (ledger.expect_up_to_date(); ledger.eliminated() < size;) {
            const Index j = ledger.eliminated();
            ASSERT_GE(j, task.begin);
            ASSERT_NO_FATAL_FAILURE(ledger.step({0, task.front, j, 1, 0, 1, 0}));
            ledger.update({0, task.front, j + 1, size, j, j + 1});
          }
        }
      }
  }
}

// Memory is used again, so an address is that of the latest front to have had it.
MockDevice::Entry MockDevice::entry_at(Address address) const {
  for (auto f = begun_.rbegin(); f != begun_.rend(); ++f) {
    const Front& front = table_.fronts[*f];
    const auto place_in = [&](Address base) {
      return address < base ? INT64_MAX : Offset(address - base) / arithmetic_.scalar_bytes;
    };
    const ContributionLayout layout(front.boundary);
    for (int half = 0; half < 2; ++half) {
      const Offset k = place_in(half == 0 ? front.lower : front.upper);
      if (k < Offset{front.stride} * front.summed) {
        return {*f, half, Index(k % front.stride), Index(k / front.stride), front.stride};
      }
    }
    const Offset k = place_in(front.contribution);
    for (Index j = 0; k < layout.size() * arithmetic_.halves() && j < front.boundary; ++j) {
      if (k % layout.size() != layout.column(j) + j) continue;
      return {*f, int(k / layout.size()), front.summed + j, front.summed + j, layout.stride(j)};
    }
  }
  throw std::logic_error("a product has an address that is in no front");
}

void MockDevice::solve_panel(const Product& product) {
  const Entry b = entry_at(product.b);
  const Entry c = entry_at(product.c);
  OpenPanel& panel = panels_[c.front];
  const Range rows{c.row, c.row + product.rows};
  ASSERT_TRUE(panel.inverted);
  ASSERT_EQ(panel.columns, (Range{c.column, c.column + product.columns}));
  ASSERT_EQ(rows, (Range{panel.columns.end, table_.fronts[c.front].size()}));
  ASSERT_EQ(std::exchange(panel.rows_left_out, 0), product.rows);
  ASSERT_TRUE(b.front == c.front && b.row == c.column && b.column == c.column);
  ASSERT_TRUE(product.stride == b.stride && product.c_stride == c.stride);
  touch_halves(product.lane, c.front, rows, panel.columns, true);
}

void MockDevice::multiply(int lane, Entry target, Index rows, Index columns, Range pivots) {
  const Index j = target.column;
  ASSERT_EQ(target.row, j);
  expect_rows(target.front, pivots, table_.fronts[target.front].size() - j - rows);
  touch(lane, {target.front, target.half, {j, j + rows}, {j, j + columns}, true});
  ledgers_.at(target.front)
      .at(target.half)
      .update({0, target.front, j, j + columns, pivots.begin, pivots.end});
}

void MockDevice::follow(const Product& product) {
  if (product.by_inverse) return solve_panel(product);
  const Entry a = entry_at(product.a);
  const Entry b = entry_at(product.b);
  const Entry c = entry_at(product.c);
  const Range pivots{a.column, a.column + product.depth};
  ASSERT_EQ(product.c_stride, c.stride);
  ASSERT_EQ(a.half, c.half);
  ASSERT_EQ(b.half, arithmetic_.method == Method::cholesky ? 0 : 1 - c.half);
  for (const Entry& operand : {a, b}) {
    ASSERT_TRUE(operand.front == c.front && operand.row == c.row &&
                operand.column == pivots.begin && operand.stride == product.stride);
  }
  touch(product.lane, {c.front, a.half, {c.row, c.row + product.rows}, pivots, false});
  touch(product.lane, {c.front, b.half, {c.row, c.row + product.columns}, pivots, false});
  multiply(product.lane, c, product.rows, product.columns, pivots);
}

// The arena counts as a front of one column, with a row for each 256 bytes.
void MockDevice::touch_copy(int lane, const Split& split, bool writes) {
  const auto begin = static_cast<Index>(split.copy % (Address{1} << 38) / 256);
  const auto chunk = static_cast<Index>(split.copy >> 38);
  touch(lane, {-chunk, 0, {begin, begin + Index(split.bytes() / 256)}, {0, 1}, writes});
}

void MockDevice::follow(const Split& split) {
  const Entry corner = entry_at(split.lower);
  const Front& front = table_.fronts[corner.front];
  ASSERT_EQ(split.upper - split.lower, front.upper - front.lower);
  ASSERT_LE(split.depth, split_pivots);
  touch_halves(main_lane, corner.front, {corner.row, corner.row + split.rows},
               {corner.column, corner.column + split.depth}, false);
  touch_copy(main_lane, split, true);
  std::erase_if(splits_, [&](const auto& old) {
    return old.first.copy < split.copy + split.bytes() &&
           split.copy < old.first.copy + old.first.bytes();
  });
  splits_.emplace_back(split, corner);
}

void MockDevice::follow(const SplitProduct& product) {
  const auto found = std::ranges::find_if(splits_, [&](const auto& each) {
    return each.first.copy + offsetof(SplitScales, alpha) == product.alpha;
  });
  ASSERT_NE(found, splits_.end());
  const auto& [split, corner] = *found;
  Entry c = entry_at(product.c);
  const Index above = c.column - std::exchange(c.row, c.column);
  const Index row = c.row - corner.row;
  const Index rows = split.rows - row;
  const Index below = product.rows - above - rows;
  const Front& front = table_.fronts[c.front];
  ASSERT_TRUE(c.front == corner.front && row >= 0 && rows > 0);
  ASSERT_TRUE(std::min(above, below) >= 0 && std::max(above, below) < Split::row_multiple);
  ASSERT_TRUE(below == 0 || c.row + rows == front.size());
  ASSERT_LE(rows + below + (c.row < front.summed ? c.row : 0), c.stride);
  ASSERT_TRUE(product.a == split.line(c.half, row - above) &&
              product.b == split.line(1 - c.half, row));
  ASSERT_EQ(product.c_stride, c.stride);
  touch_copy(product.lane, split, false);
  multiply(product.lane, c, rows, product.columns, {corner.column, corner.column + split.depth});
}

Index MockDevice::check(const ImportedFronts& imported) {
  Index products = 0;
  double progress = 0;
  for (const Command& command : program_.commands()) {
    if (const auto* launch = std::get_if<Launch>(&command)) {
      follow(*launch);
    } else if (const auto* product = std::get_if<Product>(&command)) {
      follow(*product);
      ++products;
    } else if (const auto* split = std::get_if<Split>(&command)) {
      follow(*split);
    } else if (const auto* of_halves = std::get_if<SplitProduct>(&command)) {
      follow(*of_halves);
      ++products;
    } else if (const auto* wait = std::get_if<Wait>(&command)) {
      if (wait->lane == main_lane) unjoined_[wait->other].clear();
    } else {
      progress += std::get<Checkpoint>(command).fraction;
    }
    if (testing::Test::HasFailure()) return products;
  }
  EXPECT_NEAR(progress, 1, 1e-9);
  for (const std::vector<Access>& held : unjoined_) EXPECT_TRUE(held.empty());

  for (Index f = 0; f < table_.size(); ++f) {
    const Front& front = table_.fronts[f];
    const int on_device = imported.has(f) ? 0 : 1;
    EXPECT_EQ(std::ranges::count(begun_, f), on_device);
    EXPECT_TRUE(front.boundary == 0 || contributions_[f] == on_device);
    EXPECT_EQ(panels_[f].columns.size(), 0);
    EXPECT_EQ(uploaded_[f].eliminated, front.eliminated);
    for (const PivotLedger& ledger : ledgers_[f]) {
      EXPECT_EQ(ledger.eliminated(), front.eliminated);
      ledger.expect_up_to_date();
    }
  }
  return products;
}

}  // namespace frond::detail::test
