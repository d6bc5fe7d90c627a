#!/bin/bash
# Runs ar or ranlib with -D. That has no times to compare, so `u` goes, as Debian's ignores it. Older ones refuse it.
words=() has_operation='' takes_value=''
for word; do
  if [[ $PROGRAM == *ranlib || $takes_value ]]; then
    takes_value=''
  elif [[ $word =~ ^--(output|plugin|target|record-libdeps)$ ]]; then
    takes_value=yes
  elif [[ $word =~ ^-[a-zA-Z]+$ || (! $has_operation && $word =~ ^[a-zA-Z]+$) ]]; then
    has_operation=yes
    [[ $word != *l* ]] || takes_value=yes
    [[ $* =~ (^| )-?[a-zA-Z]*U[a-zA-Z]*\  ]] || word=${word//u/}
    [[ $word != - ]] || continue
  fi
  words+=("$word")
done
exec -a "$0" "$PROGRAM" -D "${words[@]}"
