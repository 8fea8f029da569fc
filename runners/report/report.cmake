# Clips are embedded in base 64.
target_link_libraries(harl_runners PRIVATE OpenSSL::Crypto)
