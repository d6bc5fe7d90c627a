#!/bin/bash -p
# Stands in for the shim where that is not built: while it is being compiled, and in a container with no C
# compiler. It adds flags and notes the call, but records no failure.
script=$1 program='' called='' name='' added=() is_decided=''
shift
line=" $* "
while IFS=$'\t' read -r -a words; do
  case ${words[0]} in
    program) program=${words[1]} called=${words[1]} ;;
    name) name=${words[1]} ;;
    sees) for variable in "${words[@]:1}"; do line+="${!variable} "; done ;;
    add)
      # shellcheck disable=SC2053 # it is a pattern
      [[ ! $is_decided && $line == ${words[1]} ]] || continue
      added=() is_decided=yes
      for flag in "${words[@]:2}"; do
        [[ $flag != \$* ]] || { variable=${flag#\$} && flag=${!variable}; }
        [[ $flag ]] || { added=() is_decided='' && break; }
        added+=("$flag")
      done
      ;;
  esac
done <"$script"
[[ $program ]] || { called=$(realpath "$script") && program=$called.real; }
[[ ! $name ]] || { command -p mkdir -p "$EVIDENCE_DIR" && echo "run $name" >>"$EVIDENCE_DIR/log"; } 2>/dev/null
exec -a "$called" "$program" "${added[@]}" "$@"
