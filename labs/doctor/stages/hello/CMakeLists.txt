cmake_minimum_required(VERSION 3.18)
project(hello C CUDA)
add_executable(kernel kernel.cu)
