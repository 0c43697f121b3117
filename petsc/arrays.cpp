#include "arrays.hpp"

#if defined(PETSC_HAVE_CUDA)
#include <petscdevice.h>
#endif

namespace frond::petsc {

DenseView<PetscScalar> Block::shape(Memory memory) const {
  PetscInt rows = 0;
  if (vector_ != nullptr) {
    check(VecGetLocalSize(vector_, &rows));
    return {nullptr, rows, 1, rows, memory};
  }
  PetscInt columns = 0;
  PetscInt stride = 0;
  check(MatGetLocalSize(matrix_, &rows, nullptr));
  check(MatGetSize(matrix_, nullptr, &columns));
  check(MatDenseGetLDA(matrix_, &stride));
  return {nullptr, rows, columns, stride, memory};
}

OpenArray<const PetscScalar> Block::read(Memory memory) const {
  const DenseView<const PetscScalar> like = shape(memory);
#if defined(PETSC_HAVE_CUDA)
  if (memory == Memory::device) {
    if (vector_ != nullptr) return {vector_, VecCUDAGetArrayRead, VecCUDARestoreArrayRead, like};
    return {matrix_, MatDenseCUDAGetArrayRead, MatDenseCUDARestoreArrayRead, like};
  }
#endif
  if (vector_ != nullptr) return {vector_, VecGetArrayRead, VecRestoreArrayRead, like};
  return {matrix_, MatDenseGetArrayRead, MatDenseRestoreArrayRead, like};
}

OpenArray<PetscScalar> Block::write(Memory memory) const {
  const DenseView<PetscScalar> like = shape(memory);
#if defined(PETSC_HAVE_CUDA)
  if (memory == Memory::device) {
    if (vector_ != nullptr) return {vector_, VecCUDAGetArrayWrite, VecCUDARestoreArrayWrite, like};
    return {matrix_, MatDenseCUDAGetArrayWrite, MatDenseCUDARestoreArrayWrite, like};
  }
#endif
  if (vector_ != nullptr) return {vector_, VecGetArrayWrite, VecRestoreArrayWrite, like};
  return {matrix_, MatDenseGetArrayWrite, MatDenseRestoreArrayWrite, like};
}

OpenArray<const PetscScalar> read_values(Mat a, PetscInt count, Memory memory) {
  const DenseView<const PetscScalar> like(nullptr, count, 1, count, memory);
#if defined(PETSC_HAVE_CUDA)
  if (memory == Memory::device)
    return {a, MatSeqAIJCUSPARSEGetArrayRead, MatSeqAIJCUSPARSERestoreArrayRead, like};
#endif
  return {a, MatSeqAIJGetArrayRead, MatSeqAIJRestoreArrayRead, like};
}

#if defined(PETSC_HAVE_CUDA)

namespace {

// Whether the object is of this type, and not bound to the host.
template <class Object>
bool computes_as(Object object, const char* type, PetscErrorCode (*is_bound)(Object, PetscBool*)) {
  PetscBool matches = PETSC_FALSE;
  PetscBool bound = PETSC_FALSE;
  check(PetscObjectTypeCompare(reinterpret_cast<PetscObject>(object), type, &matches));
  check(is_bound(object, &bound));
  return matches && !bound;
}

PetscDeviceContext current_context() {
  PetscDeviceContext context = nullptr;
  check(PetscDeviceContextGetCurrentContext(&context));
  return context;
}

}  // namespace

bool Block::on_device() const {
  return vector_ != nullptr ? computes_as(vector_, VECSEQCUDA, VecBoundToCPU)
                            : computes_as(matrix_, MATSEQDENSECUDA, MatBoundToCPU);
}

std::optional<int> gpu_of(Mat a) {
  if (!computes_as(a, MATSEQAIJCUSPARSE, MatBoundToCPU)) return std::nullopt;
  PetscDevice device = nullptr;
  PetscInt index = 0;
  check(PetscDeviceContextGetDevice(current_context(), &device));
  check(PetscDeviceGetDeviceId(device, &index));
  return static_cast<int>(index);
}

bool join_stream() {
  // The first type is the default stream, whose name differs between PETSc's releases.
  PetscStreamType type{};
  check(PetscDeviceContextGetStreamType(current_context(), &type));
  if (type == PetscStreamType{}) return true;
  check(PetscDeviceContextSynchronize(current_context()));
  return false;
}

#else

bool Block::on_device() const {
  return false;
}

std::optional<int> gpu_of(Mat /*a*/) {
  return std::nullopt;
}

bool join_stream() {
  return true;
}

#endif

}  // namespace frond::petsc
