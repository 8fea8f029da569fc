harl_layer(harl_envs .)
include(mujoco/mujoco.cmake)
include(python/python.cmake)
