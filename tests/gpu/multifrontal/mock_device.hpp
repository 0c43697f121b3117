// A device for a recorder, which does no arithmetic. It draws the outcomes, and afterwards checks
// that the program applies each pivot once and that no two lanes race for any part of a front.
#pragma once

#include <deque>
#include <map>

#include "gpu/multifrontal/pivot_ledger.hpp"
#include "gpu/multifrontal/schedule/recorder.hpp"

namespace frond::detail::test {

class MockDevice final : public gpu::RecordingDevice {
 public:
  MockDevice(const gpu::FrontTable& table, gpu::Arithmetic arithmetic, int failing_percent,
             int seed);

  [[nodiscard]] gpu::Program& program() { return program_; }

  void run(Range changed) override;
  void read_steps(gpu::Address from, std::span<gpu::StepTask> tasks) override;
  void read_partners(gpu::Address from, std::span<gpu::Partner> partners) override;
  bool read_eliminated(Range fronts, std::span<Index> eliminated) override;
  bool factor_oversize(Index /*front*/) override { return false; }

  // Goes through the finished program. Returns how many products it has.
  Index check(const gpu::ImportedFronts& imported);

 private:
  // A rectangle of a front. The columns of its contribution follow those of its panel.
  struct Access {
    Index front;
    int half;
    Range rows;
    Range columns;
    bool writes;
  };
  struct Entry {
    Index front;
    int half;
    Index row;
    Index column;
    Index stride;
  };
  // Columns whose last rows wait for a TRSM.
  struct OpenPanel {
    Range columns;
    Index rows_left_out = 0;
    bool inverted = false;  // its diagonal
  };

  void touch(int lane, const Access& access);
  void touch_halves(int lane, Index f, Range rows, Range columns, bool writes);
  void assemble(int lane, Index f, Range columns);
  void expect_rows(Index f, Range pivots, Index rows_left_out) const;
  void update(int lane, const gpu::ColumnTask& task);
  void step(int lane, const gpu::StepTask& task);
  void swap(int lane, const gpu::SwapTask& task);
  void follow(const gpu::Launch& launch);
  void solve_panel(const gpu::Product& product);
  void follow(const gpu::Product& product);
  void follow(const gpu::Split& split);
  void follow(const gpu::SplitProduct& product);
  void touch_copy(int lane, const gpu::Split& split, bool writes);
  void multiply(int lane, Entry target, Index rows, Index columns, Range pivots);
  [[nodiscard]] Entry entry_at(gpu::Address address) const;

  const gpu::FrontTable& table_;
  gpu::Arithmetic arithmetic_;
  int failing_percent_;
  std::mt19937 random_;
  std::deque<std::vector<std::byte>> chunks_;
  gpu::Program program_;
  std::vector<gpu::Front> uploaded_;

  std::vector<Index> begun_;                           // in order
  std::map<Index, std::vector<PivotLedger>> ledgers_;  // for each half of each large front
  std::vector<int> contributions_;                     // how often a kernel made each whole
  std::vector<OpenPanel> panels_;
  std::vector<std::pair<gpu::Split, Entry>> splits_;  // those still whole, each with its corner
  std::array<std::vector<Access>, gpu::lane_count> unjoined_;
};

}  // namespace frond::detail::test
