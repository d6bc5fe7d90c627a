# shellcheck shell=bash
# Watches a step's script from a DEBUG trap, which bash runs before each command. The script is not changed.
#
# The trap sees the command that is about to run, and the status of the one before it. `_lab_find` says where the
# command stands in the script: see `Site` in platforms/linux/sites.py. A command whose failure would count is "armed", and
# is judged at the next trap. A subshell cannot set its parent's variables, so it leaves files in $_lab_notes:
#
#   line      the line that the script has reached
#   stopped   a failure that ends the step
#   ended     a subshell ended with a command whose failure counts, so the parent is to judge its status
#   retry     the latest try of a retry loop failed
#   judged.*  the subshell has judged the command that was armed when it started
#   jobs.*    background jobs that the next bare `wait` has to answer for
#
# The script's own names are in scope, so each name here starts with _lab_. Arrays are indexed by call depth.
# shellcheck disable=SC2154,SC2016,SC2053,SC2128

_lab_pid=$BASHPID _lab_subshell=0 _lab_count=0 _lab_epoch=0 _lab_job='' _lab_jobs_deep=0 _lab_seen=''
_lab_previous='' _lab_previous_line='' _lab_noted='' _lab_starting='' _lab_last_job='' _lab_goes_on=''
_lab_trap_status='' _lab_own_options='' _lab_has_exit='' _lab_previous_depth=0 _lab_commands=0 _lab_calm=''
_lab_own_folders=("$PWD" /tmp "$HOME" "${LAB_PREFIX:-/tmp}")
_lab_armed=() _lab_pipelines=() _lab_sizes=() _lab_programs=() _lab_unclear=() _lab_tokens=()
_lab_levels=() _lab_loops=() _lab_retries=() _lab_aparts=()

_lab_before() {
  local -a _lab_statuses=("${PIPESTATUS[@]}")
  local _lab_flags=${-//[!au]/}
  [[ -z $_lab_flags ]] || builtin set +au
  _lab_watch "$@" || :
  [[ -z $_lab_flags ]] || builtin set "-$_lab_flags"
}

_lab_watch() {
  local _lab_status=$1 _lab_depth=$((${#BASH_SOURCE[@]} - 3)) _lab_site=() _lab_words=()
  [[ -z $_lab_starting ]] || _lab_note_job
  [[ ${BASH_SOURCE[2]} != "$_lab_script" ]] || _lab_find "$2 $BASH_COMMAND"
  # On entering a function or a trap, bash shows the last command again. Newer ones do so all through a trap.
  if [[ $BASH_COMMAND == "$_lab_previous" || $BASH_COMMAND == '( '* ]] &&
    [[ -z $_lab_site || $2 == 1 || $2 == "$_lab_previous_line" ]]; then
    ((_lab_depth > _lab_previous_depth)) || _lab_enter_trap
    return
  elif [[ $_lab_trap_status ]]; then
    [[ $_lab_site ]] && ((_lab_depth <= _lab_previous_depth)) || return
    [[ -z $_lab_has_exit ]] || builtin unset -f exit
    _lab_trap_status='' _lab_has_exit=''
  fi
  _lab_previous=$BASH_COMMAND _lab_previous_line=$2 _lab_previous_depth=$_lab_depth
  ((_lab_depth == 0)) || [[ ${_lab_levels[_lab_depth - 1]} ]] || _lab_site=()

  local _lab_line=${_lab_site[0]} _lab_level=${_lab_site[1]} _lab_role=${_lab_site[2]} _lab_apart=${_lab_site[3]}
  local _lab_in_loops=${_lab_site[4]} _lab_retry=${_lab_site[5]} _lab_index=${_lab_site[7]}
  if [[ $_lab_site ]] && ((_lab_depth)); then
    ((_lab_level = _lab_level < _lab_levels[_lab_depth - 1] ? _lab_level : _lab_levels[_lab_depth - 1]))
    ((_lab_apart += _lab_aparts[_lab_depth - 1]))
    _lab_in_loops+=${_lab_loops[_lab_depth - 1]} _lab_retry=${_lab_retry:-${_lab_retries[_lab_depth - 1]}}
  fi

  [[ $BASHPID == "$_lab_pid" ]] || _lab_enter_subshell
  if [[ $_lab_goes_on && -z $_lab_site ]]; then
    builtin unset '_lab_armed[_lab_depth]' # this is a further part of its pipeline, but which?
  elif ((!_lab_index)); then
    _lab_look_back
  fi
  _lab_goes_on=${_lab_site[11]}
  if ((_lab_depth == 0 && !_lab_index)) && [[ -z $_lab_job && ($_lab_site || $BASH_SUBSHELL == 0) ]]; then
    [[ ${_lab_line:=$2} == "$_lab_noted" ]] || builtin printf '%-9s\n' "$_lab_line" 1<>"$_lab_notes/line"
    _lab_noted=$_lab_line
  fi

  _lab_levels[_lab_depth]=$_lab_level _lab_loops[_lab_depth]=$_lab_in_loops _lab_retries[_lab_depth]=$_lab_retry
  _lab_aparts[_lab_depth]=$_lab_apart
  [[ $_lab_role != job ]] || ((_lab_aparts[_lab_depth]++))
  [[ $BASH_COMMAND != @(wait|?(builtin\ |command\ )trap|set|?(*/|xargs\ ?(-*\ )|command\ )?(p)kill?(all))?( *) ]] ||
    _lab_heed "${@:3:$#-3}"
  [[ $- != *e* ]] || [[ -z $_lab_site ]] || _lab_arm "${@:3:$#-3}"
  [[ -z $_lab_site || $_lab_depth != 0 ]] || _lab_calm=${_lab_site[13]}
  ((++_lab_commands < 1000)) || _lab_rest
}

# The trap costs a tenth of a millisecond, which a long loop would feel. So it ends where nothing is left to watch.
_lab_rest() {
  [[ $_lab_calm == on || ($_lab_calm && $BASH_SUBSHELL != 0) ]] || return
  builtin trap - DEBUG
  ((BASH_SUBSHELL)) || : >|"$_lab_notes/line"
}

# A bare `exit` in an EXIT trap gives the status from before the trap, which bash forgets when the DEBUG trap runs.
_lab_enter_trap() {
  [[ $_lab_trap_status && ($_lab_trap_status != 0 || -z $_lab_site) ]] || _lab_trap_status=$_lab_status
  # So does a bare `return`, for which no function can stand in. There the watch has to end.
  [[ $_lab_own_options != *X* || -z $_lab_has_bare_return || $- != *e* ]] || builtin trap - DEBUG
  if [[ $_lab_own_options == *X* ]] && ! builtin declare -F exit >/dev/null; then
    _lab_has_exit=yes
    # shellcheck disable=SC2317
    exit() { builtin exit "$((_lab_trap_status = ${1-$_lab_trap_status}))"; }
  fi
}

# Decides whether the status of the command that is about to run will matter.
_lab_arm() {
  case $_lab_role$_lab_level in
    assert2 | job[12] | program1) ;;
    program2) [[ $_lab_job ]] || return ;; # in the foreground, bash stops there by itself
    *) return ;;
  esac
  if ((!_lab_index)) || [[ ${_lab_pipelines[_lab_depth]} != "${_lab_site[6]}" ]]; then
    _lab_pipelines[_lab_depth]=${_lab_site[6]} _lab_sizes[_lab_depth]=${_lab_site[8]}
    _lab_programs[_lab_depth]='' _lab_unclear[_lab_depth]='' _lab_tokens[_lab_depth]=$BASHPID.$((++_lab_count))
    builtin unset '_lab_armed[_lab_depth]'
  fi
  if [[ $_lab_role == @(program|job) ]]; then
    builtin eval "_lab_words=(${_lab_site[10]})"
    if _lab_is_watched "${_lab_words[@]}"; then
      _lab_programs[_lab_depth]+=" $_lab_index"
    elif [[ ${_lab_words[0]} != tee ]]; then
      _lab_unclear[_lab_depth]=yes # the pipeline's status may be another program's
    fi
  fi
  if [[ $_lab_role == job ]]; then
    _lab_last_job=$! _lab_starting=${_lab_programs[_lab_depth]}
    [[ -z ${_lab_unclear[_lab_depth]} ]] || _lab_starting=''
  elif [[ $_lab_role != program || $_lab_retry || ${_lab_programs[_lab_depth]} ]]; then
    if [[ ${_lab_site[12]} ]]; then
      builtin echo "perhaps $_lab_noted $_lab_retry" >|"$_lab_notes/ended"
    else
      _lab_armed[_lab_depth]=$_lab_role
    fi
    [[ -z $_lab_job || ${_lab_unclear[_lab_depth]} ]] || _lab_tell_parent armed
  fi
}

# Whether these words run a compiler, a build tool, a test runner or a program of the project's.
_lab_is_watched() {
  local _lab_word _lab_path _lab_folder _lab_runner=''
  [[ " $* " != *' --'@(version|help)' '* ]] || return 1 # asks whether a program is there
  ! builtin declare -F -- "$1" >/dev/null || return 1   # its own commands are watched
  for _lab_word; do
    [[ -z $_lab_runner ]] || _lab_word=${_lab_word%% *}
    [[ $_lab_word && $_lab_word != -* && $_lab_word != *=* ]] || continue
    [[ ${_lab_word##*/} != $_LAB_TOOLS ]] || return 0
    if [[ ${_lab_word##*/} == $_LAB_RUNNERS ]]; then
      _lab_runner=yes
      continue
    fi
    _lab_path=$_lab_word
    if [[ $_lab_word != */* ]]; then
      local _lab_rest=$PATH:
      while _lab_path=${_lab_rest%%:*}/$_lab_word && [[ $_lab_rest && ! -f $_lab_path ]]; do
        _lab_rest=${_lab_rest#*:}
      done
      [[ $_lab_rest ]] || _lab_path=''
      [[ -z $_lab_runner || ! -f $_lab_word ]] || _lab_path=$_lab_word
    fi
    [[ $_lab_path || $_lab_runner ]] || return 1
    [[ $_lab_path ]] || continue
    [[ $_lab_path == /* ]] || _lab_path=$PWD/$_lab_path
    for _lab_folder in "${_lab_own_folders[@]}"; do
      [[ $_lab_path != "$_lab_folder"/* ]] || return 0
    done
    return 1
  done
  return 1
}

# Stops the step if what ran last failed in a way that counts.
_lab_look_back() {
  local _lab_failure _lab_at _lab_loop _lab_kind
  if [[ -s $_lab_notes/stopped ]]; then
    builtin read -r _lab_failure _ <"$_lab_notes/stopped"
    _lab_stop "$_lab_failure"
  fi
  if [[ $BASH_COMMAND == *@('$?'|'${?'|PIPESTATUS)* ]]; then # the script sees to the status itself
    [[ ${_lab_retries[_lab_depth]} && $BASH_COMMAND == @(echo|printf)\ * ]] || _lab_status=0
  fi
  [[ -z $_lab_job || $_lab_told == clear ]] || _lab_tell_parent clear
  if [[ -s $_lab_notes/ended ]]; then
    IFS=' ' builtin read -r _lab_kind _lab_at _lab_loop <"$_lab_notes/ended"
    [[ $_lab_status == 0 || $_lab_loop ]] || _lab_stop "$_lab_status"
    [[ -z $_lab_loop ]] || builtin echo "$_lab_status $_lab_at $_lab_loop" >|"$_lab_notes/retry"
    [[ $_lab_kind != perhaps && $BASH_SUBSHELL != 0 ]] || : >|"$_lab_notes/ended"
  fi
  ((${#_lab_armed[@]} == 0)) || _lab_judge "$_lab_depth" || _lab_stop "$_lab_status"
  if [[ $_lab_site && -s $_lab_notes/retry ]]; then
    IFS=' ' builtin read -r _lab_failure _lab_at _lab_loop <"$_lab_notes/retry"
    if [[ $_lab_failure != 0 && $_lab_loop && $_lab_in_loops != *"<$_lab_loop>"* ]]; then
      builtin echo "$_lab_at" >|"$_lab_notes/line"
      _lab_stop "$_lab_failure"
    fi
  fi
}

# Disarms what was armed at depth $1 or deeper. Fails if one of those commands failed in a way that counts.
_lab_judge() {
  local _lab_at _lab_kind _lab_part _lab_token _lab_failed _lab_result=0
  for _lab_at in "${!_lab_armed[@]}"; do
    ((_lab_at >= $1)) || continue
    _lab_kind=${_lab_armed[_lab_at]} _lab_token=${_lab_tokens[_lab_at]} _lab_failed=''
    builtin unset '_lab_armed[_lab_at]'
    [[ ! -e $_lab_notes/judged.$_lab_token ]] || continue
    [[ $_lab_token == "$BASHPID".* ]] || : >>"$_lab_notes/judged.$_lab_token"
    if ((_lab_status == 0)); then
      [[ -z ${_lab_retries[_lab_at]} || ! -s $_lab_notes/retry ]] || : >|"$_lab_notes/retry"
    elif [[ $_lab_kind == assert ]]; then
      _lab_failed=yes
    elif ((${#_lab_statuses[@]} != _lab_sizes[_lab_at])); then # a function has returned the pipeline's status
      [[ $_lab_at == "$1" || ${_lab_unclear[_lab_at]} ]] || _lab_failed=${_lab_programs[_lab_at]}
    else
      for _lab_part in "${!_lab_statuses[@]}"; do # 141 is from a reader that had seen enough, as `head` does
        [[ "${_lab_programs[_lab_at]} " != *" $_lab_part "* || ${_lab_statuses[_lab_part]} == @(0|141) ]] ||
          _lab_failed=yes
      done
    fi
    if [[ $_lab_failed && ${_lab_retries[_lab_at]} ]]; then
      builtin echo "$_lab_status $_lab_noted ${_lab_retries[_lab_at]}" >|"$_lab_notes/retry"
    elif [[ $_lab_failed ]]; then
      _lab_result=1
    fi
  done
  return $_lab_result
}

_lab_stop() {
  builtin trap - DEBUG
  builtin echo "$1 $_lab_noted" >>"$_lab_notes/stopped"
  [[ -z $_lab_job ]] || _lab_tell_parent "$1"
  [[ -z $_lab_flags ]] || builtin set "-$_lab_flags"
  exec 2>&13 13>&-
  builtin exit "$1"
}

_lab_enter_subshell() {
  # In $(...) and in a pipeline's later parts, the status is not yet that of the armed command.
  local _lab_at
  for _lab_at in "${!_lab_armed[@]}"; do
    [[ ${_lab_site[9]} && $_lab_at -ge $_lab_depth ]] || builtin unset '_lab_armed[_lab_at]'
  done
  if [[ $_lab_site ]]; then
    # With this trap, `(cd a && ./server) &` would not become the server, which `kill $!` would then miss.
    if ((_lab_apart <= _lab_jobs_deep || BASH_SUBSHELL != _lab_subshell + 1)); then
      builtin trap '{ _lab_leave_subshell "$?"; } 2>/dev/null' EXIT
    fi
    ((_lab_apart <= _lab_jobs_deep)) || _lab_enter_job
  fi
  _lab_pid=$BASHPID _lab_subshell=$BASH_SUBSHELL _lab_starting='' _lab_goes_on=''
}

_lab_leave_subshell() {
  local -a _lab_statuses=("${PIPESTATUS[@]}")
  local _lab_status=$1
  builtin set +eu
  ! _lab_judge 0 || return 0
  builtin echo surely >|"$_lab_notes/ended"
  [[ -z $_lab_job ]] || _lab_tell_parent "$1"
}

# A background job's failures are its own until a `wait` sees them, so it gets its own notes.
_lab_enter_job() {
  _lab_judge "$_lab_depth" || builtin echo "$_lab_status $_lab_noted" >>"$_lab_notes/stopped"
  _lab_parents_jobs=$_lab_notes/jobs.$_lab_pid.$_lab_epoch _lab_job=$BASHPID _lab_jobs_deep=$_lab_apart
  _lab_tell_parent clear
  _lab_notes+=/$_lab_job
  builtin command -p mkdir "$_lab_notes"
}

# Says that this job has failed, by its status, or whether it would count now: `armed` or `clear`.
_lab_tell_parent() {
  _lab_told=$1
  builtin echo "$1 $_lab_job" >>"$_lab_parents_jobs"
}

_lab_note_job() {
  [[ $! != "$_lab_last_job" ]] || return
  builtin echo "started $!" >>"$_lab_notes/jobs.$_lab_pid.$_lab_epoch"
  _lab_last_job=$!
  [[ $BASH_COMMAND == "$_lab_previous" ]] || _lab_starting=''
}

# Heeds the commands that bear on the watching itself.
_lab_heed() {
  local _lab_word
  case $BASH_COMMAND in
    set\ *) [[ $BASH_COMMAND != *@(' -'*([a-zA-Z])T|functrace)* ]] || _lab_own_options+=T ;;
    trap\ * | 'builtin trap '* | 'command trap '*) # functions and subshells inherit lab's trap, but the script's only if it asked for that
      [[ $BASH_COMMAND != *' '@(RETURN|DEBUG)?( *) || $_lab_own_options == *T* ]] || builtin set +T
      [[ $BASH_COMMAND != *' '@(@([Ee][Xx][Ii][Tt]|0|?EXIT?)?( *)|?(\")\$+([!\ \'])) ]] || _lab_own_options+=X
      ;;
    wait | 'wait '[0-9][\<\>]* | 'wait '[\<\>\&]*)
      [[ $_lab_level != [12] || $- != *e* || -z $! ]] || _lab_wait
      ((++_lab_epoch))
      ;;
    wait\ * | *kill*) # a job that the script stops or waits for by itself is the script's business
      builtin eval "_lab_words=(${_lab_site[10]:-kill all})"
      for _lab_word in "${_lab_words[@]:1}"; do
        case $_lab_word in
          -0) return ;;
          -[A-Z0-9]*) ;;
          *[!0-9]*) ((++_lab_epoch)) ;;
          *) _lab_seen+="<$_lab_word>" ;;
        esac
      done
      ;;
  esac
}

# Does a bare `wait` ahead of the script, as bash forgets the statuses of the jobs there.
_lab_wait() {
  local _lab_kind _lab_id _lab_kinds=() _lab_results=()
  builtin jobs -p >|"$_lab_notes/running.$BASHPID"
  while builtin read -r _lab_id; do
    builtin wait "$_lab_id" 2>&13
    _lab_results[_lab_id]=$?
    ! builtin kill -0 "$_lab_id" || _lab_stop "${_lab_results[_lab_id]}" # a trapped signal has ended the wait
  done <"$_lab_notes/running.$BASHPID"
  while IFS=' ' builtin read -r _lab_kind _lab_id; do
    [[ $_lab_kind == started && ${_lab_kinds[_lab_id]} ]] || _lab_kinds[_lab_id]=$_lab_kind
  done <"$_lab_notes/jobs.$BASHPID.$_lab_epoch"
  for _lab_id in "${!_lab_kinds[@]}"; do
    _lab_kind=${_lab_kinds[_lab_id]}
    [[ $_lab_kind != clear && $_lab_seen != *"<$_lab_id>"* ]] || continue
    [[ $_lab_kind != [0-9]* ]] || _lab_results[_lab_id]=$_lab_kind
    [[ ${_lab_results[_lab_id]} ]] || builtin wait "$_lab_id" || _lab_results[_lab_id]=$?
    case $_lab_kind:${_lab_results[_lab_id]} in
      *: | *:0 | *:143 | armed:127) ;; # it passed, was told to end, or is a job's subshell
      *) _lab_stop "${_lab_results[_lab_id]}" ;;
    esac
  done
}

# Saves what is needed to run the failed command again, unless it is only a part of a pipeline.
_lab_save_state() {
  [[ ${#PIPESTATUS[@]} == 1 && $- == *e* && ${#BASH_SOURCE[@]} == 2 ]] || return 0
  [[ -s $_lab_notes/line ]] || builtin echo "${BASH_LINENO[0]}" >|"$_lab_notes/line"
  { declare -p; declare -f; printf 'cd %q\nset -- %q\n' "$PWD" "$BASH_COMMAND"; } >|"${_lab_notes%/*}/state" || :
}

# shellcheck source=/dev/null
. "${_lab_script%.sh}.sites"
export -n _lab_notes _lab_script
if [[ $_lab_users_env ]]; then
  BASH_ENV=$_lab_users_env
  # shellcheck source=/dev/null
  [[ ! -e $BASH_ENV ]] || . "$BASH_ENV"
else
  unset BASH_ENV
fi
unset _lab_users_env
set -T
trap '{ _lab_save_state; } 2>/dev/null' ERR
# The last argument becomes $_ again.
trap '{ _lab_before "$?" "$LINENO" "${@:1:8}" "$_"; } 13>&2 2>/dev/null || :' DEBUG
