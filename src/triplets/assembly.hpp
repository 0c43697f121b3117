// A matrix that is being assembled, on one back end. Arrays are in the back end's memory.
#pragma once

#include <optional>
#include <vector>

#include "core/tasks.hpp"
#include "triplets/backend.hpp"

namespace frond::detail::triplets {

// The most indices of an element. Even so, a patch has room for two corners.
inline constexpr int max_element_size = 1024;

template <class T>
class Assembly {
 public:
  // Refuses an ownership that is no partition of the rows.
  Assembly(Backend<T> backend, const Ownership& ownership, TripletMap map);

  // `values` is null for zeros.
  Batch add_triplets(Indices rows, Indices columns, Index count, const T* values);
  Batch add_elements(Indices indices, Index corner_count, int size);

  // How many values a batch takes, or all triplets. Refuses one that can take none.
  [[nodiscard]] Offset value_count(std::optional<Batch> batch) const;
  void assemble(std::optional<Batch> batch, const T* values, Update update);
  // Has `sum_patches` sum a batch of elements. Refuses another kind, or a size other than a given
  // one.
  void assemble_elements(Batch batch, int size, Update update,
                         Callback<const Patches&, const Sums<T>&> sum_patches);

  [[nodiscard]] bool has_batches() const { return !batches_.empty(); }
  [[nodiscard]] const KeySpace& space() const { return space_; }
  [[nodiscard]] const Blocks& blocks() const { return blocks_; }
  [[nodiscard]] const T* values() const { return values_.data(); }
  [[nodiscard]] const std::shared_ptr<Executor>& executor() const { return backend_.executor; }

 private:
  struct Record {
    Offset value_count = 0;
    Offset first_triplet = 0;
    std::optional<PatchPlan> elements = {};
    Buffer<T> partials = {};
  };

  [[nodiscard]] const Record& record_of(Batch batch) const;
  [[nodiscard]] Buffer<T> carry_values(const Union& grown) const;
  Batch commit(Union grown, Buffer<T> values, Record record);
  void clear_values();

  Backend<T> backend_;
  std::vector<Offset> owner_starts_;
  KeySpace space_;
  bool keeps_map_;

  Blocks blocks_;
  Buffer<T> values_;
  SourceMap map_;
  Offset triplet_count_ = 0;
  std::vector<Record> batches_;
};

}  // namespace frond::detail::triplets
