// Device functors that read their element matrices from an array in device memory.
#pragma once

#include <frond/assembly.hpp>

namespace frond::test {

template <int Size, Scalar T>
void assemble_by_matrices(Assembler<T>& assembler, Batch batch, const T* matrices,
                          Update update = Update::replace);

template <Scalar T>
void assemble_by_entries(Assembler<T>& assembler, Batch batch, int size, const T* matrices);

}  // namespace frond::test
