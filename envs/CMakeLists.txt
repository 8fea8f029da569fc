harl_layer(harl_envs .)
