# shellcheck shell=bash
# Applies each set of edits as it comes, for as long as this shell lives. It follows apply.sh.
# The loop starts from a subshell, so that it is none of the user's jobs.
[[ ! -e $FILES_DIR/changes-1.tar ]] || apply 1
( (
  trap '' INT QUIT TSTP
  number=2
  while kill -0 $$; do
    if [[ -e $FILES_DIR/changes-$number.tar ]] && apply $number; then ((number++)); else sleep 0.1; fi
  done
) </dev/null >/dev/null 2>&1 &)
