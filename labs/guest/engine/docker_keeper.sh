# shellcheck shell=bash
# PID 1 lives until its standard input gives a line or ends, so a killed lab takes the container along. On SIGUSR1
# it kills every other process, which needs no fork and so works on a step that has used them all up.
trap 'kill -9 -1' USR1
until read -r; do (($? > 128)) || break; done
