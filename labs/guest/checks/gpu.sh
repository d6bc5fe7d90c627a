# shellcheck shell=bash
# Prints the driver's version, the cards' architectures, and the newest CUDA that the driver knows.
export PATH=$PATH:/usr/bin:/bin
unset CUDA_VISIBLE_DEVICES LD_PRELOAD
nvidia-smi --query-gpu=driver_version --format=csv,noheader | while read -r line; do echo "lab-driver $line"; done
nvidia-smi --query-gpu=compute_cap --format=csv,noheader | while read -r line; do echo "lab-card $line"; done
while read -r line; do case $line in *"CUDA Version"*) echo "$line" ;; esac; done <<<"$(nvidia-smi)"
# nvidia-smi answers through the management library alone. nvcc's helper, from 11.6 on, starts CUDA itself.
helper=$TOOLS_DIR/cuda/bin/__nvcc_device_query
if [ -x "$helper" ]; then "$helper"; fi
