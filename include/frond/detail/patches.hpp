// How element matrices are summed: the part that the caller's own kernels share with the library.
// None of it is public API.
//
// A corner is one index of one element, and stands for that row of the element's matrix. Corners
// are ordered so that those of a matrix row, and of nearby rows, come together, and are then cut
// into patches of equal length. A thread block stages the contributions of one patch in shared
// memory, sorted by the entry they belong to, and writes one sum for each entry. Only a row that
// straddles patches leaves partial sums. After Cecka, Lew and Darve (2010).
#pragma once

#include <frond/assembly.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>

#ifdef __CUDACC__
#define FROND_HOST_DEVICE __host__ __device__
#else
#define FROND_HOST_DEVICE
#endif

namespace frond::detail::triplets {

using Place = std::uint16_t;  // in a patch's stage, or among its corners
using RowMask = std::uint16_t;
inline constexpr int mask_bits = 16;

FROND_HOST_DEVICE constexpr int mask_words(int size) {
  return (size + mask_bits - 1) / mask_bits;
}

// A sum's target is an entry of the matrix if it is not negative, or else one of these.
inline constexpr std::int32_t no_target = -1;
FROND_HOST_DEVICE constexpr std::int32_t flip_partial(std::int32_t partial_or_target) {
  return -2 - partial_or_target;
}

// The stage's places [begin, end) add up to `target`.
struct Run {
  int begin;
  int end;
  std::int32_t target;
};

// A corner's element and row, which a kernel may list beside its stage.
inline constexpr int corner_label_bytes = sizeof(std::int32_t) + sizeof(Place);

// The length of a patch. Its shared memory is what any thread block may have; on an H100, with
// linear tetrahedra, half or twice as much gained under 10%.
constexpr int patch_corners(int size, int scalar_bytes) {
  return (48 << 10) / (size * scalar_bytes + corner_label_bytes);
}

struct Patches {
  std::int32_t count;
  int size;     // of an element
  int corners;  // in each patch but the last
  int last_corners;

  // A visit is an element that has corners in a patch.
  const std::int32_t* visit_offsets;
  const std::int32_t* elements;
  const Place* first_corners;  // the visit's others follow
  const RowMask* row_masks;    // which of the element's rows those are
  const Place* places;         // `size` for each corner

  const std::int32_t* run_offsets;
  const Place* run_ends;
  const std::int32_t* targets;

  [[nodiscard]] FROND_HOST_DEVICE int stage_size() const { return corners * size; }

  [[nodiscard]] FROND_HOST_DEVICE const Place* places_of(std::int64_t patch, int corner) const {
    return places + (patch * corners + corner) * size;
  }

  [[nodiscard]] FROND_HOST_DEVICE Run run(std::int64_t first_of_patch, std::int64_t r) const {
    return {r == first_of_patch ? 0 : run_ends[r - 1], run_ends[r], targets[r]};
  }

  // Calls `body(corner, i)` for each corner of a visit, which is row i of its element.
  template <class Body>
  FROND_HOST_DEVICE void for_each_corner(std::int64_t visit, const Body& body) const {
    int corner = first_corners[visit];
    for (int word = 0; word < mask_words(size); ++word) {
      unsigned rows = row_masks[visit * mask_words(size) + word];
      for (int i = word * mask_bits; rows != 0; ++i, rows /= 2) {
        if (rows % 2 != 0) body(corner++, i);
      }
    }
  }
};

template <class S>
struct Sums {
  S* values;
  S* partials;
  Update update;

  FROND_HOST_DEVICE void write(std::int32_t entry, S sum) const {
    if (update == Update::add) sum += values[entry];
    values[entry] = sum;
  }

  FROND_HOST_DEVICE void write(Run run, const S* stage) const {
    S sum(0);
    for (int place = run.begin; place < run.end; ++place) sum += stage[place];
    if (run.target >= 0) {
      write(run.target, sum);
    } else if (run.target != no_target) {
      partials[flip_partial(run.target)] = sum;
    }
  }

  // The same memory, in a type that device code can use.
  template <class Twin>
  [[nodiscard]] Sums<Twin> as() const {
    static_assert(sizeof(Twin) == sizeof(S));
    return {reinterpret_cast<Twin*>(values), reinterpret_cast<Twin*>(partials), update};
  }
};

// Enqueues a kernel over all patches, and returns the cudaError_t.
template <class T>
using PatchLauncher = std::function<int(const Patches&, const Sums<T>&, Stream)>;

// Checks the batch, and calls `launch` with the assembler's GPU current. Size zero suits any batch.
template <Scalar T>
void assemble_by(Assembler<T>& assembler, Batch batch, int size, Update update,
                 const PatchLauncher<T>& launch);

}  // namespace frond::detail::triplets
