cmake_minimum_required(VERSION 3.25)
project(my_env LANGUAGES CXX)

find_package(harl REQUIRED)

harl_add_plugin(plugin my_env.cpp)
set_target_properties(plugin PROPERTIES OUTPUT_NAME my_env)
