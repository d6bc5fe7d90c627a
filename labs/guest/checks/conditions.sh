# shellcheck shell=bash
# Prints the conditions that `lab verify` varies, as a step sees them.
PATH=/usr/bin:/bin
unset OMP_NUM_THREADS OMP_THREAD_LIMIT
echo "clock $(date +%s)"
echo "cpus $(nproc)"
listing=$(ls -U)
echo "order ${listing//$'\n'/ }"
