# What the command-line tests need: the real readers of the files that a run writes.
name: harl-test
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pytest=9
  - numpy=2
  - safetensors=0.8.0
  - tensorboard=2.20.0
  - pillow=12
  - pytorch=2.10.0=cpu_generic*
  - setuptools=80 # TensorBoard 2.20 imports pkg_resources, which later versions lack.
  - pip
  - pip: # The real environments that tests/python_envs trains on.
      - gymnasium==1.4.0
      - pettingzoo==1.28.0
      - pygame-ce==2.5.8
      - mpe2==1.2.0
      - lbforaging==2.0.0
      - rware==2.0.0
      # And the readers of exported actors.
      - onnx==1.24.0
      - onnxruntime==1.32.0
