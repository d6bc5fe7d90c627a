cmake_minimum_required(VERSION 3.16)
project(median C)

add_executable(median median.c)

enable_testing()
add_test(NAME median COMMAND median)
