# A user's project, written against release 0.1. It is never edited.
cmake_minimum_required(VERSION 3.25)
project(client LANGUAGES CXX)

find_package(tilecast 0.1 REQUIRED)
foreach(library ir kernels ops arch program mapper frontend sim report driver)
  if(NOT TARGET tilecast::${library})
    message(FATAL_ERROR "tilecast::${library} is gone")
  endif()
endforeach()

add_executable(client client.cpp)
target_link_libraries(client PRIVATE tilecast::tilecast)
