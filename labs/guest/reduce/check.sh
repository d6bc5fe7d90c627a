#!/bin/bash
# Succeeds if the file in this folder, compiled with these flags, fails as the project did. With --precompile
# first, it precompiles the #include lines at the file's top, for later checks of files that start with the same.
#
# lab sets: FILE; BAD and GOOD, the compilers' commands; REQUIRED and ALLOWED, lines of messages.sed; HEADERS,
# those that the file may include; HEADER_LANGUAGE, if headers may be precompiled; and PATIENCE, in seconds.
export LC_ALL=C
ulimit -t "$PATIENCE"
IFS= read -r -d '' text <"$FILE"

bad() { eval "$BAD" '"$@"'; }
good() { eval "$GOOD" '"${@//\/opt\/lab\//\/opt\/lab\/good\/}"'; }
is_line_of() { [[ $'\n'$2$'\n' == *$'\n'"$1"$'\n'* ]]; }

shows_failure() {
  local said line top='' for_bad=() for_good=()
  [[ ! -e /tmp/top/flags || $(</tmp/top/flags) != "$*" ]] || IFS= read -r -d '' top </tmp/top/bad.h
  [[ ! $top || $text != "$top"* ]] || for_bad=(-include /tmp/top/bad.h) for_good=(-include /tmp/top/good.h)
  said=$(bad "${for_bad[@]}" "$@" -c "$FILE" -o /dev/null 2>&1 | sed -nE -f /src/messages.sed)
  while IFS= read -r line; do is_line_of "$line" "$said" || return; done <<<"$REQUIRED"
  while IFS= read -r line; do is_line_of "$line" "$ALLOWED" || return; done <<<"$said"
  [[ ! $GOOD ]] || good "${for_good[@]}" "$@" -c "$FILE" -o /dev/null >/dev/null 2>&1
}

if [[ $1 == --precompile ]]; then
  shift
  rm -rf /tmp/top && mkdir /tmp/top && sed '/^#/!Q' "$FILE" | tee /tmp/top/good.h >/tmp/top/bad.h
  [[ $HEADER_LANGUAGE ]] && grep -q '^#include' /tmp/top/bad.h || exit
  flags=()
  for flag; do [[ $flag == -fsyntax-only ]] || flags+=("$flag"); done
  for side in bad ${GOOD:+good}; do
    $side "${flags[@]}" -w -x "$HEADER_LANGUAGE" "/tmp/top/$side.h" -o "/tmp/top/$side.h.gch" >/dev/null 2>&1 &
  done
  wait
  echo "$*" >/tmp/top/flags
  shows_failure "$@" || rm -r /tmp/top
  exit
fi

# The reducer's passes often make the same file.
seen=$(md5sum <<<"$* $text")
seen=/tmp/seen-${seen%% *}
[[ ! -e $seen ]] || exit 1

# Or it would make <wait.h> of <sys/wait.h>, which other systems lack.
[[ $text != *include* ]] || while IFS= read -r header; do
  is_line_of "$header" "$HEADERS" || exit 1
done < <(sed -nE 's/^\s*#\s*include\s*<([^>]*)>.*/\1/p' "$FILE")

shows_failure "$@" || { : >"$seen" && exit 1; }
if [[ ! -e /src/best ]] || ((${#text} < $(wc -c </src/best))); then
  cp "$FILE" "/src/best.$$" && mv "/src/best.$$" /src/best
fi
