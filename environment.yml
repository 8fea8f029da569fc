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
  - yaml=0.2.5 # LibYAML.
  - rapidjson=1.1.0.post20250205 # It tells a text file's encoding.
  - libboost-devel=1.91.0
  - spdlog=1.17.0
  - openssl=3.6.5
  - doctest=2.5.2
  - libmujoco=3.12.0
  - gymnasium=1.3.0 # For its MuJoCo model files; no Python runs during training.
  - openmpi=5.0.11
  # Clips: drawing, a font, encoding, and OpenGL without a display for MuJoCo.
  - cairo=1.18.6
  - pkg-config=0.29.2
  - expat=2.8.5 # Cairo's pkg-config file needs this one's and zlib's.
  - zlib=1.3.2
  - font-ttf-dejavu-sans-mono=2.37
  - ffmpeg=8.1.2
  - mesa-llvmpipe=26.2.3
  - libegl-devel=1.7.0
