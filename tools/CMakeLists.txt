function(harl_program target name)
  harl_sources(sources ${ARGN})
  add_executable(${target} ${sources})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(${target} PRIVATE harl harl_settings)
endfunction()

harl_program(harl_cli harl cli)
target_link_libraries(harl_cli PRIVATE Boost::program_options)
harl_program(check_update check_update check_update)

# What `harl new` writes is part of the program.
file(GLOB_RECURSE templates CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/templates"
  templates/*.in)
set(entries "")
foreach(name IN LISTS templates)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "templates/${name}")
  file(READ "templates/${name}" content)
  string(APPEND entries "{\"${name}\", R\"template(${content})template\"},\n")
endforeach()
file(CONFIGURE OUTPUT generated/templates.inc CONTENT "@entries@" @ONLY)
set_source_files_properties(cli/new_command.cpp PROPERTIES
  INCLUDE_DIRECTORIES "${CMAKE_CURRENT_BINARY_DIR}/generated")

add_custom_target(harl_programs DEPENDS harl_cli check_update)

# They are a project of their own, and are built here so that the tests and linters see them.
if(HARL_BUILD_TESTS)
  link_libraries(harl_settings)
  add_subdirectory(examples "${PROJECT_BINARY_DIR}/examples")
endif()
