# What `tools/sanitize fuzz` needs.
name: harl-fuzz
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-23=23.1.3
  - compiler-rt=23.1.3
  - python=3.12
