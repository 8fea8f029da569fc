# What tools/lint needs.
name: harl-lint
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-22=22.1.0 # The compiler's own headers, which clang-tidy reads.
  - clang-format=22.1.0
  - clang-tools=22.1.0
  - python=3.12
  - ruff=0.16.9
  - shellcheck=0.11.0
  - pip
  - pip:
      - mypy==2.3.0
