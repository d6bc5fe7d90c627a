# shellcheck shell=bash
# Read by each bash through BASH_ENV. Where one fails, it adds its depth and the text of that line to $_LAB_LINES.
_lab_home=$PWD
_lab_note() {
  local lines file=${BASH_SOURCE[$1]-}
  [[ $file == /* ]] || file=$_lab_home/$file
  [[ -f $file ]] || return 0
  mapfile -t -n 1 -s $(($2 - 1)) lines <"$file"
  echo "$SHLVL ${lines[*]}" >>"$_LAB_LINES"
}
exit() {
  local status=${1-$?}
  [[ $status == 0 ]] || _lab_note 2 "${BASH_LINENO[0]}"
  builtin exit "$status"
}
set -E
trap '_lab_note 1 $LINENO' ERR
