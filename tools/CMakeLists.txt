function(harl_program target name)
  harl_sources(sources ${ARGN})
  add_executable(${target} ${sources})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(${target} PRIVATE harl)
endfunction()

harl_program(harl_cli harl cli)
target_link_libraries(harl_cli PRIVATE Boost::program_options)
harl_program(check_update check_update check_update)

add_custom_target(harl_programs DEPENDS harl_cli check_update)
