# shellcheck shell=bash
# Installs the parts $ASKED of cuda.run, and those of $CORE that it has.
# NVIDIA's installer wants libxml2, a GCC and a look at the driver, and then only merges these folders.
mkdir unpacked
cd unpacked || exit
sh ../cuda.run --tar xf
rm ../cuda.run
merge() {
  if [ -d "$1" ]; then mkdir -p "$LAB_PREFIX/$2"; cp -a --remove-destination "$1/." "$LAB_PREFIX/$2"; fi
}
for part in $ASKED; do
  test -d "builds/$part" || { echo "The runfile has no builds/$part."; exit 1; }
done
for part in $CORE $ASKED; do
  for folder in bin nvvm extras compute-sanitizer "$TARGET_DIR"; do merge "builds/$part/$folder" "$folder"; done
  test -L "builds/$part/include" || merge "builds/$part/include" "$TARGET_DIR/include"
  test -L "builds/$part/lib64" || merge "builds/$part/lib64" "$TARGET_DIR/lib"
  if [ -f "builds/$part/version.txt" ]; then cp "builds/$part/version.txt" "$LAB_PREFIX"; fi
done
test -x "$LAB_PREFIX/bin/nvcc" || { echo "The runfile has no nvcc."; exit 1; }
