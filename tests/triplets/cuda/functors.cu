#include <frond/assembly.cuh>

#include "triplets/cuda/functors.hpp"

namespace frond::test {
namespace {

template <Scalar T>
struct StoredEntry {
  const T* matrices;
  int size;

  __device__ DeviceScalar<T> operator()(std::int64_t element, int i, int j) const {
    DeviceScalar<T> value;
    memcpy(&value, matrices + (element * size + i) * size + j, sizeof(T));
    return value;
  }
};

// It adds, and so counts on a matrix of zeros.
template <int Size, Scalar T>
struct StoredMatrix {
  StoredEntry<T> entry;

  __device__ void operator()(std::int64_t element, DeviceScalar<T> (&matrix)[Size][Size]) const {
#pragma unroll 1
    for (int i = 0; i < Size; ++i) {
      for (int j = 0; j < Size; ++j) matrix[i][j] += entry(element, i, j);
    }
  }
};

}  // namespace

template <int Size, Scalar T>
void assemble_by_matrices(Assembler<T>& assembler, Batch batch, const T* matrices, Update update) {
  assemble_elements<Size>(assembler, batch, StoredMatrix<Size, T>{{matrices, Size}}, update);
}

template <Scalar T>
void assemble_by_entries(Assembler<T>& assembler, Batch batch, int size, const T* matrices) {
  assemble_element_entries(assembler, batch, StoredEntry<T>{matrices, size});
}

#define FROND_INSTANTIATE(Size, T)                                                  \
  template void assemble_by_matrices<Size>(Assembler<T>&, Batch, const T*, Update); \
  template void assemble_by_entries(Assembler<T>&, Batch, int, const T*);
FROND_INSTANTIATE(24, float)
FROND_INSTANTIATE(4, double)
FROND_INSTANTIATE(6, std::complex<float>)
FROND_INSTANTIATE(3, std::complex<double>)

}  // namespace frond::test
