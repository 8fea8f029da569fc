# The CMake package, the installed tree and its archive. Nothing installed needs the checkout or the
# build folder, and the tree can be moved.
include(CMakePackageConfigHelpers)

# The build folder holds the package too, so that `harl build` works before any installation.
set(package_folder lib/cmake/harl)
configure_package_config_file(cmake/harlConfig.cmake.in "${package_folder}/harlConfig.cmake"
  INSTALL_DESTINATION "${package_folder}" NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file("${package_folder}/harlConfigVersion.cmake"
  COMPATIBILITY SameMajorVersion)
configure_file(cmake/harl_add_plugin.cmake "${package_folder}/" COPYONLY)
export(TARGETS harl harl_interface NAMESPACE harl::
  FILE "${PROJECT_BINARY_DIR}/${package_folder}/harlTargets.cmake")

option(HARL_INSTALL "Install with the project" ${PROJECT_IS_TOP_LEVEL})
if(NOT HARL_INSTALL)
  return()
endif()

# Libraries are looked for in the prefix, then in a conda environment `harl-env` inside it, and
# last where the build found them. The build folder has the same layout and so gets the same list;
# CMake would otherwise pad its list with empty entries, which mean the current folder.
set(modules simulated_gpu)
if(TARGET harl_mpi)
  list(APPEND modules harl_mpi)
endif()
set_target_properties(harl harl_cli ${modules} PROPERTIES
  INSTALL_RPATH "$ORIGIN/../lib;$ORIGIN/../harl-env/lib" INSTALL_RPATH_USE_LINK_PATH ON
  BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS harl_cli ${modules} RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
install(TARGETS harl harl_interface EXPORT harlTargets DESTINATION lib)
install(EXPORT harlTargets NAMESPACE harl:: DESTINATION "${package_folder}")
foreach(file harlConfig.cmake harlConfigVersion.cmake harl_add_plugin.cmake stamp.cpp)
  install(FILES "${PROJECT_BINARY_DIR}/${package_folder}/${file}" DESTINATION "${package_folder}")
endforeach()

install(DIRECTORY harl envs runners "${harl_forwarding}/" DESTINATION include/harl
  FILES_MATCHING PATTERN "*.hpp" PATTERN __pycache__ EXCLUDE)
install(DIRECTORY configs policies DESTINATION share/harl OPTIONAL)
install(DIRECTORY tools/examples DESTINATION share/harl PATTERN build EXCLUDE)
install(FILES environment.yml DESTINATION share/harl)
install(FILES README.md LICENSE DESTINATION share/doc/harl)
install(DIRECTORY docs DESTINATION share/doc/harl)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME
    "harl-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}")
  include(CPack)
endif()
