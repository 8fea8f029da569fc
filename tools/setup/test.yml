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
  # What pyglet needs to draw lbforaging and rware without a display.
  - libglu=9.0.3
  - libgl=1.7.0
  - libegl=1.7.0
  - mesa-llvmpipe=26.2.3
  - fontconfig=2
  - font-ttf-dejavu-sans-mono=2.37
  - pip
  - pip: # The real environments that tests/python_envs trains on.
      - gymnasium==1.4.0
      - pettingzoo==1.28.0
      - pygame-ce==2.5.8
      - mpe2==1.2.0
      - lbforaging==2.0.0
      - rware==2.0.0
      - magent2==0.3.4
      - gym==0.23.1 # Its step returns four values.
      # PettingZoo's classic, butterfly and SISL games need these.
      - chess==2.1.0
      - rlcard==1.2.0
      - shimmy==2.1.0
      - open_spiel==2.0.2
      - pymunk==7.4.0
      - box2d==2.3.10
      # And the readers of exported actors and figures.
      - pypdf==7.4.2
      - onnx==1.24.0
      - onnxruntime==1.32.0
      # What pyharl needs, and what tests/pyharl uses it with.
      - cloudpickle==3.1.3
      - pandas==3.1.2
      - vmas==1.5.2
      - wandb==0.32.0
      - mlflow-skinny==3.19.0
      - sqlalchemy==2.* # With alembic, MLflow's local store.
      - alembic==1.*
      - nbclient==0.11.0
      - ipykernel==7.4.0
