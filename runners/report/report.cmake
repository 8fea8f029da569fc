# Clips are embedded in base 64.
target_link_libraries(harl_runners PRIVATE OpenSSL::Crypto)

# Figures are also PDF and PNG if render.cmake has found Cairo.
if(HARL_WITH_CAIRO AND HARL_CAIRO_FOUND)
  set_source_files_properties(report/draw/cairo_files.cpp PROPERTIES
    COMPILE_OPTIONS "${cairo_flags}" COMPILE_DEFINITIONS HARL_HAS_CAIRO)
endif()
