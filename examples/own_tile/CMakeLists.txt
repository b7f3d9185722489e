# A project of its own: it needs only an installed tilecast.
cmake_minimum_required(VERSION 3.25)
project(own_tile LANGUAGES CXX)

find_package(tilecast 0.1 REQUIRED)

add_executable(own_tile own_tile.cpp)
target_link_libraries(own_tile PRIVATE tilecast::tilecast)
