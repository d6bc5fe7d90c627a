# shellcheck shell=bash
# A package need not have a program of its name, nor that a --version; but one that it has must load.
for name in $NAMES; do
  [ -x "$TOOL_DIR/bin/$name" ] || continue
  status=0
  timeout 20 "$name" --version >answer 2>&1 || status=$?
  if [ $status = 126 ] || [ $status = 127 ]; then cat answer; exit 1; fi
  if [ $status = 0 ]; then echo "lab-version $name $(head -n 1 answer)"; fi
done
