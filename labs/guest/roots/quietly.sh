# shellcheck shell=bash
# Keeps packages from asking questions and from starting services.
export DEBIAN_FRONTEND=noninteractive
rm -f /usr/sbin/policy-rc.d
printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
chmod +x /usr/sbin/policy-rc.d
