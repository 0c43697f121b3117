// The public `Assembler`: checks the caller's arrays, and brings them to the back end.
#include <frond/assembly.hpp>

#include "core/input_pattern.hpp"
#include "core/message.hpp"
#include "gpu/annotation.hpp"
#include "gpu/gpu.hpp"
#include "gpu/triplets/assembly.hpp"
#include "numeric/target.hpp"
#include "solver/bring.hpp"
#include "solver/guard.hpp"
#include "solver/planning/placement.hpp"
#include "triplets/assembly.hpp"

namespace frond {
namespace detail {
namespace {

using triplets::Assembly;
using triplets::Indices;
using triplets::max_count;

// Brings the caller's arrays to a back end's memory, and owns any copies that this takes.
class Residence {
 public:
  explicit Residence(std::shared_ptr<Executor> executor) : executor_(std::move(executor)) {}

  template <class T>
  const T* of(DenseView<const T> values) {
    const Offset count = values.rows() * values.columns();
    return static_cast<const T*>(hold(values.data(), count * sizeof(T), values.memory()));
  }
  Indices of(IndexView indices, int base, Memory memory) {
    return {hold(indices.data(), indices.size() * indices.width(), memory), indices.width(), base};
  }

 private:
  const void* hold(const void* data, Offset bytes, Memory memory) {
    return bring(executor_, data, bytes, memory, copies_.emplace_back());
  }

  std::shared_ptr<Executor> executor_;
  std::vector<Buffer<char>> copies_;
};

void check_triplets(const PatternView& triplets, Offset n) {
  if (triplets.format() != Format::coo) refuse({"an assembler takes triplets, from frond::coo"});
  if (triplets.storage() != Storage::full) {
    refuse({"an assembler mirrors no entry: call stored_as on its matrix, not on the triplets"});
  }
  check_sizes(triplets);
  if (triplets.n() != n) {
    refuse({"the triplets are of order ", triplets.n(), ", but the assembler is of order ", n});
  }
}

void check_elements(const Connectivity& elements) {
  const Offset count = elements.indices().size();
  if (elements.size() < 1 || elements.size() > triplets::max_element_size) {
    refuse({"an element has ", elements.size(), " indices, but must have from 1 to ",
            triplets::max_element_size});
  }
  if (count > max_count)
    refuse({"the elements have ", count, " indices; the limit is ", max_count});
  if (count % elements.size() != 0) {
    refuse({"there are ", count, " indices, which is no whole number of elements of ",
            elements.size()});
  }
  if (count > 0 && elements.indices().data() == nullptr) refuse({"an index array is null"});
}

template <class T>
void check_values(DenseView<const T> values, Offset wanted) {
  const Offset count = values.rows() * values.columns();
  if (count != wanted) refuse({"there are ", count, " values, but ", wanted, " are needed"});
  if (count > 0 && values.columns() != 1) refuse({"the values must be one column"});
  if (count > 0 && values.data() == nullptr) refuse({"the array of values is null"});
}

}  // namespace

template <class T>
class AssemblerData {
 public:
  AssemblerData(Ownership ownership, Context context, TripletMap map)
      : ownership_(std::move(ownership)),
        context_(std::move(context)),
        map_(map),
        assembly_(start_in(memory_for(Memory::host))) {}

  [[nodiscard]] const Assembly<T>& assembly() const { return assembly_; }

  Batch add(const PatternView& triplets, std::optional<DenseView<const T>> values) {
    check_triplets(triplets, assembly_.space().n());
    if (values) check_values(*values, triplets.nnz());
    if (!values && map_ != TripletMap::keep) {
      refuse({"triplets without values need TripletMap::keep"});
    }
    return add_batch(triplets.memory(), triplets.nnz(), [&](Assembly<T>& to, Residence& place) {
      return to.add_triplets(place.of(triplets.outer(), triplets.base(), triplets.memory()),
                             place.of(triplets.inner(), triplets.base(), triplets.memory()),
                             Index(triplets.nnz()), values ? place.of(*values) : nullptr);
    });
  }

  Batch add(const Connectivity& elements) {
    check_elements(elements);
    const Offset count = elements.indices().size();
    return add_batch(
        elements.memory(), count * elements.size(), [&](Assembly<T>& to, Residence& place) {
          return to.add_elements(place.of(elements.indices(), elements.base(), elements.memory()),
                                 Index(count), elements.size());
        });
  }

  void assemble(std::optional<Batch> batch, DenseView<const T> values, Update update) {
    const gpu::Annotation range("assemble");
    check_values(values, assembly_.value_count(batch));
    const Offset entries = assembly_.blocks().entry_count();
    const DenseView<const T> own(assembly_.values(), entries, 1, entries,
                                 assembly_.executor()->memory());
    if (values.rows() > 0 && values.columns() > 0 && overlap(values, own)) {
      refuse({"the new values overlap the assembler's own, which they would overwrite"});
    }
    run(assembly_, values.rows(), [&] {
      Residence place(assembly_.executor());
      assembly_.assemble(batch, place.of(values), update);
    });
  }

  void assemble_by(Batch batch, int size, Update update, const triplets::PatchLauncher<T>& launch) {
    const gpu::Annotation range("assemble");
    if (assembly_.executor()->memory() == Memory::host) {
      refuse({"a device functor needs an assembler on a GPU, and this one is on the host"});
    }
    assembly_.assemble_elements(
        batch, size, update, [&](const triplets::Patches& patches, const triplets::Sums<T>& sums) {
          gpu::launch_callers_kernel(context_,
                                     [&] { return launch(patches, sums, context_.stream()); });
        });
  }

 private:
  [[nodiscard]] Memory memory_for(Memory indices) const {
    return beside(indices, context_).device() == Device::cpu ? Memory::host : Memory::device;
  }

  [[nodiscard]] Assembly<T> start_in(Memory memory) const {
    return {memory == Memory::host ? triplets::make_host_backend<T>(context_)
                                   : gpu::make_triplets_backend<T>(context_),
            ownership_, map_};
  }

  // Work on a device needs no team of threads.
  void run(const Assembly<T>& on, Offset items, Callback<> body) const {
    const bool host = on.executor()->memory() == Memory::host;
    run_guarded(context_, host ? double(items + on.blocks().entry_count()) : 0, body);
  }

  // Adds a batch by calling `add`. Under `Device::automatic` the first batch decides the back end,
  // by the memory that its indices lie in.
  template <class Add>
  Batch add_batch(Memory indices, Offset items, const Add& add) {
    const gpu::Annotation range("add batch");
    std::optional<Assembly<T>> moved;
    if (!assembly_.has_batches() && memory_for(indices) != assembly_.executor()->memory()) {
      guarded([&] { moved.emplace(start_in(memory_for(indices))); });
    }
    Assembly<T>& target = moved ? *moved : assembly_;
    Batch batch{};
    run(target, items, [&] {
      Residence place(target.executor());
      batch = add(target, place);
    });
    if (moved) assembly_ = std::move(*moved);
    return batch;
  }

  Ownership ownership_;
  Context context_;
  TripletMap map_;
  Assembly<T> assembly_;
};

template <Scalar T>
void triplets::assemble_by(Assembler<T>& assembler, Batch batch, int size, Update update,
                           const PatchLauncher<T>& launch) {
  guarded([&] { data_of(assembler).assemble_by(batch, size, update, launch); });
}

}  // namespace detail

template <Scalar T>
Assembler<T>::Assembler(const Ownership& ownership, const Context& context, TripletMap map)
    : data_(detail::guarded(
          [&] { return std::make_unique<detail::AssemblerData<T>>(ownership, context, map); })) {}

template <Scalar T>
Assembler<T>::Assembler(Assembler&& other) noexcept = default;
template <Scalar T>
Assembler<T>& Assembler<T>::operator=(Assembler&& other) noexcept = default;
template <Scalar T>
Assembler<T>::~Assembler() = default;

template <Scalar T>
const detail::AssemblerData<T>& Assembler<T>::data() const {
  if (!data_) detail::refuse({"the assembler has been moved from"});
  return *data_;
}

template <Scalar T>
detail::AssemblerData<T>& Assembler<T>::data() {
  return const_cast<detail::AssemblerData<T>&>(std::as_const(*this).data());
}

template <Scalar T>
Batch Assembler<T>::add(const MatrixView<T>& triplets) {
  return data().add(triplets.pattern(), triplets.values());
}

template <Scalar T>
Batch Assembler<T>::add(const PatternView& triplets) {
  return data().add(triplets, std::nullopt);
}

template <Scalar T>
Batch Assembler<T>::add(const Connectivity& elements) {
  return data().add(elements);
}

template <Scalar T>
void Assembler<T>::assemble(DenseView<const T> values, Update update) {
  data().assemble(std::nullopt, values, update);
}

template <Scalar T>
void Assembler<T>::assemble(Batch batch, DenseView<const T> values, Update update) {
  data().assemble(batch, values, update);
}

template <Scalar T>
MatrixView<T> Assembler<T>::matrix() const {
  const auto& assembly = data().assembly();
  const auto& blocks = assembly.blocks();
  const detail::Index n = assembly.space().owned();
  const MatrixView<T> view = csr(n, std::span(blocks.offsets.data(), n + 1),
                                 std::span(blocks.columns.data(), blocks.diagonal_end),
                                 std::span(assembly.values(), blocks.diagonal_end));
  return memory() == Memory::host ? view : view.on_device();
}

template <Scalar T>
OffDiagonalBlock<T> Assembler<T>::off_diagonal() const {
  const auto& assembly = data().assembly();
  const auto& blocks = assembly.blocks();
  const std::size_t offsets = assembly.space().owned() + 1;
  const std::size_t count = blocks.off_diagonal_end - blocks.diagonal_end;
  return {{blocks.offsets.data() + offsets, offsets},
          {blocks.columns.data() + blocks.diagonal_end, count},
          {assembly.values() + blocks.diagonal_end, count}};
}

template <Scalar T>
ForeignEntries<T> Assembler<T>::foreign() const {
  const auto& assembly = data().assembly();
  const auto& blocks = assembly.blocks();
  const std::size_t count = blocks.foreign_rows.size();
  return {blocks.foreign_starts,
          {blocks.foreign_rows.data(), count},
          {blocks.columns.data() + blocks.off_diagonal_end, count},
          {assembly.values() + blocks.off_diagonal_end, count}};
}

template <Scalar T>
Memory Assembler<T>::memory() const {
  return data().assembly().executor()->memory();
}

template <Scalar T>
std::int64_t Assembler<T>::peak_bytes() const {
  return static_cast<std::int64_t>(data().assembly().executor()->peak_bytes());
}

#define FROND_INSTANTIATE(T)                                                     \
  template class Assembler<T>;                                                   \
  template void detail::triplets::assemble_by(Assembler<T>&, Batch, int, Update, \
                                              const PatchLauncher<T>&);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond
