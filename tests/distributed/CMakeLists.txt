# One program, which mpirun starts on 1 to 4 ranks of this machine.

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(test_distributed ${sources})
frond_test_settings(test_distributed)
target_link_libraries(test_distributed PRIVATE test_support frond::distributed)
if(FROND_CUDA)
  target_sources(test_distributed PRIVATE cuda/messages_test.cpp)
  target_link_libraries(test_distributed PRIVATE CUDA::cudart_static)
endif()

# Open MPI is to run as root, and on fewer cores than ranks, where a rank that waits must yield.
set(environment OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
                OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none
                OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader
                OMPI_MCA_mpi_yield_when_idle=1 OMP_WAIT_POLICY=passive MPIEXEC_TIMEOUT=300)
foreach(ranks 1 2 3 4)
  # The public matrices take as long as all the rest.
  set(filter $<IF:$<EQUAL:${ranks},3>,*,-Collection*>)
  add_test(NAME distributed_${ranks}
           COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks}
                   $<TARGET_FILE:test_distributed> --gtest_filter=${filter})
  # Ranks that wait for each other are many times slower beside another test.
  set_tests_properties(distributed_${ranks} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 330
                                                       PROCESSORS ${ranks})
endforeach()
if(TARGET example_distributed_solve)
  add_test(NAME example_distributed_solve
           COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2
                   $<TARGET_FILE:example_distributed_solve>)
  set_tests_properties(example_distributed_solve PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 330)
endif()
