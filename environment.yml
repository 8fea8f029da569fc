# Everything that building and training need. tools/run installs it in a per-user cache.
name: harl
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx=15.3.0
  - cmake=4.4.4
  - ninja=1.13.2
  - ccache=4.14
  - libtorch=2.10.0=cpu_generic*
  - libopenblas=0.3.34
  - libhwy=1.4.0
  - nlohmann_json=3.12.0
  - libboost-devel=1.91.0
  - spdlog=1.17.0
  - openssl=3.6.5
  - doctest=2.5.2
  - libmujoco=3.12.0
  - gymnasium=1.3.0 # For its MuJoCo model files; no Python runs during training.
