# Plugins for tests/cli/test_plugins.py, each with one habit or fault.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_custom_target(test_plugins)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  harl_add_plugin(${name} "${source}")
  target_link_libraries(${name} PRIVATE harl_settings)
  target_compile_options(${name} PRIVATE -O0)
  add_dependencies(test_plugins ${name})
endforeach()

harl_add_plugin(old_abi empty.cpp)
target_compile_definitions(old_abi PRIVATE _GLIBCXX_USE_CXX11_ABI=0)
add_dependencies(test_plugins old_abi)

target_compile_definitions(later_built_ins PRIVATE HARL_BUILT_IN)
target_link_options(unresolved PRIVATE LINKER:-z,undefs)
set_target_properties(probe PROPERTIES CXX_VISIBILITY_PRESET hidden)
