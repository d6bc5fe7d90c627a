#!/bin/bash
# cvise.sh FOLDER FILE FLAG...: cut the file down, reduce it with C-Vise, and print its size as it goes.
cd "$1" || exit
file=$2 && shift 2
[[ $file == *.[fFsS]* ]] || /usr/bin/python3 /src/cut.py "$file" "$@" || cp /src/best "$file"
(($(wc -c <"$file") >= 150)) || exit 0 # C-Vise would take as long again, for a few bytes
printf '#!/bin/bash\nexec bash /src/check.sh %s\n' "${*@Q}" > /tmp/interesting && chmod +x /tmp/interesting

# These try thousands of changes on even a small file, and gain a few bytes.
slow_passes=PeepPass::a,PeepPass::b,PeepPass::c,ClexPass::rm-tok-pattern-8$(printf ,ClexPass::rm-toks-%d {9..32})
# C-Vise would spend most of its time on the last few bytes. It is stopped once the file is this small, and so many
# changes in a row have failed to take a tenth off it. Where they are slow, fewer will do.
small=300 most_misses=150 most_seconds=10
STUCK=99
# Its first passes remove lines and functions, which the cut has done if it left so little.
skip=()
(($(wc -c <"$file") > 2000)) || skip=(--skip-initial-passes)

run_cvise() {
  local reducer size misses state last mark=$((2 ** 40)) marked_at=0 marked_time moved_at=$SECONDS
  setsid /usr/bin/cvise --n "$(nproc)" --tidy --shaddap --skip-key-off --log-level ERROR "$@" "${skip[@]}" \
    --remove-pass "$slow_passes" /tmp/interesting "$file" &
  reducer=$!
  while sleep 1 && kill -0 $reducer 2>/dev/null; do
    size=$(wc -c < /src/best) misses=(/tmp/seen-*) state="$size ${#misses[@]}"
    echo "size $size"
    [[ $state == "$last" ]] || last=$state moved_at=$SECONDS
    ((size * 10 > mark * 9)) || mark=$size marked_at=${#misses[@]} marked_time=$SECONDS
    local missed=$((${#misses[@]} - marked_at)) is_slow=$((SECONDS - marked_time > most_seconds))
    local is_done=$((size < small && missed > most_misses / (is_slow ? 5 : 1)))
    if ((is_done || SECONDS - moved_at > (size < small ? 10 : 60))); then
      disown; kill -9 -- -$reducer; cp /src/best "$file"
      return $((is_done ? 0 : STUCK))
    fi
  done
  wait $reducer
}

# What crashes Clang may crash C-Vise's own C passes, which are built on it, and C-Vise then tries them for ever.
[[ $file == *.@([fFsS]*|cu) ]] || { run_cvise; status=$?; ((status == STUCK)) || exit $status; }
run_cvise --not-c || (($? == STUCK))
