cmake_minimum_required(VERSION 3.25)
project(released_interface LANGUAGES CXX)

find_package(harl 0.1 REQUIRED)

harl_add_plugin(interface interface.cpp)
# Optimisation would take time, and could drop calls that have to link.
target_compile_options(interface PRIVATE -O0)
