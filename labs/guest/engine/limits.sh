# shellcheck shell=bash
# Sets what a process would otherwise inherit from the host, or from the daemon.
umask 022
ulimit -S -t hard -f hard -d hard -v hard -c 0 -s 8192 -n 1024 2>/dev/null
