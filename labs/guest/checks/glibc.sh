# shellcheck shell=bash
# Packages are chosen for the default root's glibc. With an older one they would fail in the middle of a step.
if [ ! -e "$LOADER" ]; then echo "It needs glibc, and the base image has none."; exit 1; fi
needs=$(ldd "$TOOL_DIR"/bin/* 2>&1 | sed -n 's/.*version .GLIBC_\([0-9.]*\). not found.*/\1/p' || true)
if [ -n "$needs" ]; then
  echo "It needs glibc $(sort -V <<<"$needs" | tail -n 1), and the base image has $(getconf GNU_LIBC_VERSION)."
  echo "Use a newer image, or take the tool from its apt."
  exit 1
fi
