# shellcheck shell=bash
# Checks the toolkit without nvcc, which cannot compile without a host compiler.
printf '.version 6.3\n.target sm_75\n.address_size 64\n.visible .entry hello() { ret; }\n' >hello.ptx
ptxas -arch=sm_75 hello.ptx -o hello.cubin
test -f "$CUDA_HOME/include/cuda_runtime.h"
for program in bin/cudafe++ bin/fatbinary bin/nvlink nvvm/bin/cicc; do
  status=0
  "$CUDA_HOME/$program" --version >answer 2>&1 || status=$?
  if [ $status = 126 ] || [ $status = 127 ]; then cat answer; exit 1; fi
done
