# A script that writes `output` from stamp.cpp.in, for this `version` and these `headers`. A version
# number alone would not tell two commits apart.
set(digests "")
foreach(header IN LISTS headers)
  file(SHA256 "${header}" digest)
  string(APPEND digests "${digest}")
endforeach()
string(SHA256 digest "${digests}")
string(SUBSTRING "${digest}" 0 12 digest)
configure_file("${CMAKE_CURRENT_LIST_DIR}/stamp.cpp.in" "${output}" @ONLY)
file(TOUCH "${output}")
