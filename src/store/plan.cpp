#include "store/plan.hpp"

#include <cmath>

#include "core/scan.hpp"
#include "solver/planning/cost_model.hpp"
#include "store/trees.hpp"

namespace frond::detail::store {
namespace {

void save_orders(std::span<const Index> rows, std::span<const Index> columns,
                 const std::string& name, Writer& file) {
  file.borrow(name + ".columns", columns);
  if (!std::ranges::equal(rows, columns)) file.borrow(name + ".rows", rows);
}

void save_triangle(const Pattern& triangle, const std::string& name, Writer& file) {
  file.borrow(name + ".offsets", triangle.offsets);
  file.borrow(name + ".columns", triangle.columns);
}

void save_blocks(const BlockPlan& plan, const std::string& name, Writer& file) {
  file.add(name + ".blocks", Record()
                                 .integer("irreducible", plan.irreducible_count)
                                 .integer("levels", plan.level_count)
                                 .flag("for_gpu", plan.suits_gpu)
                                 .flag("could_have_fronts", plan.has_large_scalar_block)
                                 .integer("lower_entries", plan.scalar.lower)
                                 .integer("upper_entries", plan.scalar.upper)
                                 .real("flops", plan.scalar.flops));
  file.borrow(name + ".block_starts", plan.first);
  Array<Index> front_counts(plan.block_count(), 0);
  for (const FrontalBlock& frontal : plan.frontal)
    front_counts[frontal.block] = frontal.plan->tree.front_count();
  file.add(name + ".front_counts", std::move(front_counts));
}

class PlanLoader {
 public:
  PlanLoader(const Reader& file, const std::string& name, const TwoWayPattern& pattern)
      : file_(file),
        name_(name),
        fields_(file, name),
        pattern_(pattern),
        n_(pattern.n()),
        kind_(load_kind(fields_, "kind")),
        columns_(file.permutation(name + ".columns", n_)),
        rows_(file.has(name + ".rows") ? file.permutation(name + ".rows", n_) : columns_) {
    Options named;
    file.blame(name, [&] { named.set("ordering", fields_.text("ordering")); });
    ordering_ = data_of(named).ordering;
    check(kind_ == Kind::lu || is_symmetric(), "is symmetric, unlike its matrix");
  }

  Planning incomplete() && {
    IncompletePlan plan;
    plan.symmetric = !file_.has(name_ + ".upper.offsets");
    check(!plan.symmetric || is_symmetric(), "is symmetric, unlike its matrix");
    plan.lower = triangle(name_ + ".lower", true);
    plan.upper = plan.symmetric ? transposed(plan.lower) : triangle(name_ + ".upper", false);
    plan.natural = is_identity(rows_) && is_identity(columns_);
    adopt_orders(plan);
    return {kind_, false, nullptr, {}, std::make_shared<const LocatedPlan>(std::move(plan))};
  }

  Planning exact() && {
    Planning planning{kind_, fields_.flag("from_values"), nullptr, {}};
    if (file_.has(name_ + ".row_scales"))
      planning.scales = {scales(name_ + ".row_scales"), scales(name_ + ".column_scales")};
    TreeLoader trees(file_, name_, pattern_, {rows_, columns_}, kind_ != Kind::lu);
    const auto complete = [&]<class AnyPlan>(AnyPlan plan) {
      adopt_orders(plan);
      plan.factor_nnz = fields_.integer("entries", 0, greatest_count);
      plan.factor_flops = fields_.size("flops");
      return std::make_shared<const AnyPlan>(std::move(plan));
    };
    if (file_.has(name_ + ".blocks")) {
      planning.blocks = complete(blocks(trees));
    } else {
      planning.plan = complete(trees.next({0, n_}, trees.fronts_left()));
    }
    return planning;
  }

 private:
  void check(bool holds, std::string_view fault) const { file_.check(holds, name_, fault); }
  [[nodiscard]] bool is_symmetric() const { return pattern_.symmetric && rows_ == columns_; }

  template <class AnyPlan>
  void adopt_orders(AnyPlan& plan) {
    plan.row_order = std::move(rows_);
    plan.column_order = std::move(columns_);
    plan.ordering = ordering_;
  }

  [[nodiscard]] Array<double> scales(const std::string& section) const {
    Array<double> found = file_.array<double>(section, n_);
    const auto is_scale = [](double scale) { return scale > 0 && std::isfinite(scale); };
    file_.check(std::ranges::all_of(found, is_scale), section, "has a number out of range");
    return found;
  }

  [[nodiscard]] Pattern triangle(const std::string& section, bool lower) const {
    Pattern found{file_.offsets(section + ".offsets", n_), {}};
    found.columns = file_.indices(section + ".columns", found.nnz(), 0, n_);
    const auto is_sound = [&](Index i) {
      const std::span<const Index> row = found.row(i);
      return row.empty() || ((lower ? row.back() < i : row.front() > i) &&
                             std::ranges::adjacent_find(row, std::greater_equal()) == row.end());
    };
    check(holds_for_all(n_, row_grain, is_sound), "has factors that are not triangles");
    return found;
  }

  // The entries left of the diagonal blocks. None may lie right of them.
  [[nodiscard]] Index count_couplings(const BlockPlan& plan, const Array<Index>& position) const {
    const auto in_block = [&](Index block) {
      const Range own = plan.positions(block);
      Index count = 0;
      for (Index k = own.begin; k < own.end; ++k) {
        for (const Index j : pattern_.by_row.row(rows_[k])) {
          check(position[j] < own.end, "is not block triangular");
          count += position[j] < own.begin ? 1 : 0;
        }
      }
      return count;
    };
    return sum_over<Index>(plan.block_count(), in_block, row_grain);
  }

  // Its sizes only weigh it against the other blocks, and so may count the zeros in its fronts.
  [[nodiscard]] std::shared_ptr<const Plan> frontal_block(Plan plan) const {
    plan.row_order = plan.column_order = tabulate<Index>(plan.tree.n(), std::identity());
    plan.ordering = ordering_;
    FrontWork work;
    for (Index f = 0; f < plan.tree.front_count(); ++f) work += work_of_front(plan, f);
    plan.factor_nnz = static_cast<Offset>(work.entries);
    plan.factor_flops = work.flops;
    return std::make_shared<const Plan>(std::move(plan));
  }

  BlockPlan blocks(TreeLoader& trees) const {
    const Fields fields(file_, name_ + ".blocks");
    BlockPlan plan;
    plan.symmetric = kind_ != Kind::lu;
    plan.irreducible_count = static_cast<Index>(fields.integer("irreducible", 1, n_));
    plan.level_count = static_cast<Index>(fields.integer("levels", 1, n_));
    plan.suits_gpu = fields.flag("for_gpu");
    plan.has_large_scalar_block = fields.flag("could_have_fronts");
    const Array<Index> front_counts = file_.array<Index>(name_ + ".front_counts");
    plan.first = file_.offsets(name_ + ".block_starts", std::ssize(front_counts));
    check(plan.n() == n_ && std::ranges::adjacent_find(plan.first) == plan.first.end(),
          "has blocks that do not fit its matrix");
    check(!plan.symmetric || (front_counts == Array<Index>{0} && !plan.suits_gpu),
          "is symmetric, but has several blocks");
    plan.coupling_nnz = count_couplings(plan, trees.positions(1));

    Offset room = 0;  // in a triangle of the blocks without fronts
    for (Index block = 0, first_front = 0; block < plan.block_count(); ++block) {
      const Range own = plan.positions(block);
      if (front_counts[block] > 0) {
        plan.frontal.push_back(
            {block, frontal_block(trees.next(own, front_counts[block])), first_front});
        first_front += front_counts[block];
        continue;
      }
      check(!plan.suits_gpu || own.size() <= largest_device_block, "does not suit a GPU");
      plan.scalar.pivots += own.size();
      room += Offset{own.size()} * own.size();
    }
    check(trees.fronts_left() == 0, "has fronts outside its blocks");
    plan.scalar.lower = fields.integer("lower_entries", 0, room);
    plan.scalar.upper = fields.integer("upper_entries", 0, room);
    plan.scalar.flops = fields.size("flops");
    return plan;
  }

  const Reader& file_;
  const std::string& name_;
  Fields fields_;
  const TwoWayPattern& pattern_;
  Index n_;
  Kind kind_;
  Array<Index> columns_;
  Array<Index> rows_;
  Ordering ordering_;
};

}  // namespace

void save_planning(const Planning& planning, const std::string& name, Writer& file) {
  Record record;
  record.text("kind", to_string(planning.kind));
  if (const std::optional<Lineage>& lineage = planning.lineage)
    file.add(name + ".lineage", Record().real("kept", lineage->kept).real("wear", lineage->wear));
  if (planning.incomplete) {
    const IncompletePlan* plan = planning.incomplete->on_host().get();
    file.add(name, record.text("ordering", to_string(plan->ordering)));
    save_orders(plan->row_order, plan->column_order, name, file);
    save_triangle(plan->lower, name + ".lower", file);
    if (!plan->symmetric) save_triangle(plan->upper, name + ".upper", file);
    return;
  }
  file.add(name, record.text("ordering", to_string(planning.ordering()))
                     .flag("from_values", planning.from_values)
                     .integer("entries", planning.factor_nnz())
                     .real("flops", planning.factor_flops()));
  save_orders(planning.row_order(), planning.column_order(), name, file);
  if (const MatchingScales& scales = planning.scales; !scales.rows.empty()) {
    file.borrow(name + ".row_scales", scales.rows);
    file.borrow(name + ".column_scales", scales.columns.empty() ? scales.rows : scales.columns);
  }
  if (planning.blocks) save_blocks(*planning.blocks, name, file);
  save_trees(planning, name, file);
}

std::shared_ptr<const Planning> load_planning(const Reader& file, const std::string& name,
                                              const InputPattern& input, bool incomplete) {
  PlanLoader loader(file, name, *input.pattern);
  Planning planning = incomplete ? std::move(loader).incomplete() : std::move(loader).exact();
  if (file.has(name + ".lineage")) {
    const Fields fields(file, name + ".lineage");
    planning.lineage = {fields.size("kept"), fields.size("wear")};
    file.check(planning.lineage->kept <= 1, name + ".lineage", "has a number out of range");
  }
  return std::make_shared<const Planning>(std::move(planning));
}

Kind load_kind(const Fields& fields, std::string_view name) {
  constexpr std::string_view names[] = {"cholesky", "ldlt", "lu"};
  constexpr Kind kinds[] = {Kind::cholesky, Kind::ldlt, Kind::lu};
  return kinds[fields.choice(name, names)];
}

}  // namespace frond::detail::store
