// Built-in model problems, for trials and benchmarks.
#pragma once

#include <frond/io.hpp>
#include <frond/options.hpp>

#include <cstdint>
#include <span>
#include <string_view>

namespace frond {

struct GalleryProblem {
  std::string_view name;
  std::string_view description;  // says what the size means
  Kind kind;                     // the factorization that suits it
  std::int64_t cpu_size;         // the benchmark's size for a few cores
  std::int64_t gpu_size;         // the benchmark's size for a data-centre GPU
};

std::span<const GalleryProblem> gallery_problems();

// The same name and size always give the same matrix. Throws `invalid_argument` for an unknown name
// or a size out of range.
AnyMatrix gallery(std::string_view name, std::int64_t size);

}  // namespace frond
