// A matrix that is being assembled, on one back end. Arrays are in the back end's memory.
#pragma once

#include <optional>
#include <vector>

#include "core/tasks.hpp"
#include "triplets/backend.hpp"

namespace frond::detail::triplets {

// The most indices of an element. At this size a patch still has room for two rows of element
// matrices.
inline constexpr int max_element_size = 1024;

template <class T>
class Assembly {
 public:
  // Refuses an ownership that is no partition of the rows.
  Assembly(Backend<T> backend, const Ownership& ownership, TripletMap map);

  // Adds a batch. A null `values` adds the pattern with zeros.
  Batch add_triplets(Indices rows, Indices columns, Index count, const T* values);
  Batch add_elements(Indices indices, Index corner_count, int size);

  // How many values `assemble` takes for a batch, or with no batch for all triplets. Throws for
  // triplets if their map was not kept.
  [[nodiscard]] Offset value_count(std::optional<Batch> batch) const;
  void assemble(std::optional<Batch> batch, const T* values, Update update);
  // Sums a batch of elements by calling `sum_patches`. Throws if the batch holds triplets, or if
  // `size` is neither 0 nor the size of its elements.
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
