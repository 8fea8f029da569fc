find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(spdlog REQUIRED)

# Apart from the rest, so that its readers can be fuzzed without LibTorch.
harl_layer(harl_storage storage)
target_link_libraries(harl_storage PRIVATE OpenSSL::Crypto Boost::headers)

harl_sources(sources .)
list(FILTER sources EXCLUDE REGEX "/runners/(\\./)?(storage|ranks/mpi)/")
add_library(harl_runners OBJECT ${sources})
target_link_libraries(harl_runners PUBLIC harl_settings PRIVATE spdlog::spdlog Boost::headers torch)
set_source_files_properties(version.cpp PROPERTIES
  COMPILE_DEFINITIONS "HARL_VERSION=\"${PROJECT_VERSION}\"")

# A folder that needs a library finds it in a file of its own.
file(GLOB parts CONFIGURE_DEPENDS */*.cmake)
foreach(part IN LISTS parts)
  include("${part}")
endforeach()
