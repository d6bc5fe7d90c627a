# shellcheck shell=bash
# Configures an empty project. An image need not have make, so env stands in for it.
printf 'cmake_minimum_required(VERSION 3.5)\nproject(hello NONE)\n' >CMakeLists.txt
cmake . -DCMAKE_MAKE_PROGRAM=/usr/bin/env
