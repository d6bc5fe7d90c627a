# shellcheck shell=bash
# The kernel's counts of kills for memory, which run on from step to step. They are read in the container because
# Podman sends no `oom` event, and Docker's OOMKilled stays false when it is an exec that was killed.
before=/dev/shm/.lab-memory-events

print_events() {
  for file in /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control; do # cgroup v2, then v1
    [[ ! -r $file ]] || printf '%s\n' "$(<"$file")"
  done
}
note_kills() (
  events=$(print_events)
  [[ ! $events =~ oom_kill.[1-9] ]] || echo "$events" >$before
) 2>/dev/null
ask_kills() {
  print_events
  echo before
  [[ ! -r $before ]] || printf '%s\n' "$(<$before)"
}
