# shellcheck shell=bash
# Saves or restores all that a step can write to. Without this, make would take a test's stamp file for a pass.
# ACTION is "save" or "restore", and PLACES are the folders.
shopt -s dotglob nullglob
export PATH=$PATH:/usr/bin:/bin
saved=/tmp/.lab-before-step
for place in $PLACES; do
  own=()
  for path in "$place"/*; do [ "$path" = $saved ] || own+=("$path"); done
  copy=$saved/${place##*/}
  if [ "$ACTION" = save ]; then
    mkdir -p "$copy"
    [ ${#own[@]} = 0 ] || cp -a "${own[@]}" "$copy"
  else
    [ ${#own[@]} = 0 ] || rm -rf "${own[@]}"
    kept=("$copy"/*)
    [ ${#kept[@]} = 0 ] || cp -a "${kept[@]}" "$place"
  fi
done
