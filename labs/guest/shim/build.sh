#!/bin/bash
# Builds the shim with the first compiler that can. A static one starts sooner.
for compiler in $COMPILERS; do
  for link in -static ''; do
    "$compiler" -std=gnu99 -O1 -w -s ${link:+"$link"} ./*.c -o shim || continue
    printf '#!%s/shim\nprogram\t/bin/bash\n' "$PWD" >try && chmod +x try
    [[ $(./try -c 'echo works') == works ]] && exec cp shim "$LAB_PREFIX"
  done
done
exit 1
