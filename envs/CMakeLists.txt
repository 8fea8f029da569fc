harl_layer(harl_envs .)
include(mujoco/mujoco.cmake)
include(python/python.cmake)

harl_sources(scenarios mpe/scenarios)
harl_kernel_sources(harl_envs ${scenarios} smax/device_game.cpp
  lbf/kernels.cpp overcooked/kernels.cpp rware/kernels.cpp)
