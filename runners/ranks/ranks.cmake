# MPI is optional. Only the one file that calls it gets its flags.
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI COMPONENTS CXX)
if(MPI_CXX_FOUND)
  set_source_files_properties(ranks/mpi_ranks.cpp PROPERTIES
    COMPILE_DEFINITIONS "HARL_HAS_MPI;${MPI_CXX_COMPILE_DEFINITIONS}"
    INCLUDE_DIRECTORIES "${MPI_CXX_INCLUDE_DIRS}")
  target_link_libraries(harl_runners PRIVATE ${MPI_CXX_LIBRARIES})
endif()
