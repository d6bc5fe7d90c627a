#!/bin/bash
# Succeeds if the file in this folder, compiled with these flags, fails as the project did.
# settings.sh gives: file, bad, good (commands), required and allowed (lines of messages.sed), headers (those that
# the file may include) and patience.
. /src/settings.sh
export LC_ALL=C
ulimit -t "$patience"

# The reducer's passes often make the same file.
seen=/tmp/seen-$({ echo "$*"; cat "$file"; } | md5sum | cut -c1-32)
[ -e "$seen" ] && exit 1

# Or it would make <wait.h> of <sys/wait.h>, which other systems lack.
while IFS= read -r line || [ "$line" ]; do
  [[ $line =~ ^[[:space:]]*#[[:space:]]*include[[:space:]]*\<([^>]*)\> ]] || continue
  [[ $'\n'$headers$'\n' == *$'\n'"${BASH_REMATCH[1]}"$'\n'* ]] || exit 1
done < <(grep include "$file")

shows_failure() {
  local said line
  said=$("${bad[@]}" "$@" -c "$file" -o /dev/null 2>&1 | sed -nE -f /src/messages.sed)
  while IFS= read -r line; do
    [[ $'\n'$said$'\n' == *$'\n'"$line"$'\n'* ]] || return 1
  done <<< "$required"
  while IFS= read -r line; do
    [[ $'\n'$allowed$'\n' == *$'\n'"$line"$'\n'* ]] || return 1
  done <<< "$said"
  [ ${#good[@]} = 0 ] || "${good[@]}" "$@" -c "$file" -o /dev/null >/dev/null 2>&1
}

shows_failure "$@" || { : > "$seen"; exit 1; }
if [ ! -e /src/best ] || [ "$(wc -c < "$file")" -lt "$(wc -c < /src/best)" ]; then
  cp "$file" "/src/best.$$" && mv "/src/best.$$" /src/best
fi
