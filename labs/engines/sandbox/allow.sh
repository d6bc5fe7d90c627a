#!/bin/sh
# Gives a copy of bubblewrap an AppArmor profile of its own. The copy is root's, so no user can swap it.
# Usage, as root: allow.sh BWRAP
set -eu
folder=${DESTDIR:-}/usr/local/libexec/lab
profile=${DESTDIR:-}/etc/apparmor.d/lab-sandbox
written=$(dirname "$0")/lab-sandbox.apparmor

apparmor_parser --skip-kernel-load --skip-cache "$written"  # so that nothing changes if it is not understood
install -D -m 755 "$1" "$folder/bwrap.new"
mv "$folder/bwrap.new" "$folder/bwrap"
install -D -m 644 "$written" "$profile"
apparmor_parser --replace "$profile"
