# shellcheck shell=bash
# Fails unless a correct program can be built with the sanitizers, and runs.
set -e
cd "$(mktemp -d)"
trap 'rm -rf "$PWD"' EXIT
echo 'int main(int count, char **words) { return words[count - 1] == 0; }' >conftest.c
# The shim leaves build systems' checks alone, and does not count them. This is named as one, and so needs the flags.
"$@" conftest.c -o conftest
./conftest
