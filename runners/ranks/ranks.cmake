# MPI is optional, and in a module that is loaded only under a launcher.
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI COMPONENTS CXX)
if(MPI_CXX_FOUND)
  add_library(harl_mpi MODULE ranks/mpi/world.cpp)
  target_link_libraries(harl_mpi PRIVATE harl_settings MPI::MPI_CXX)
endif()
