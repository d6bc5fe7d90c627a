# shellcheck shell=bash
# Checks that the programs of a tool that a recipe built find their libraries.
missing=$(ldd "$TOOL_DIR"/bin/* 2>&1 | grep -E "(=>|') not found" | sort -u || true)
if [ -n "$missing" ]; then
  echo "$missing"
  echo "Give this recipe the tools or the image that supplied those libraries to the build."
  exit 1
fi
