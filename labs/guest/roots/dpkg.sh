# shellcheck shell=bash
# Installs /src/packages/*.deb, without the folders of /usr/share that $LEFT_OUT names.
cd /src/packages || exit
mkdir -p /var/lib/dpkg /usr/share/man/man{1..8} # where alternatives put their links
touch /var/lib/dpkg/status
# This would give the journal to a group, and the container has only one. Debian 11's systemd stops at that.
if [ -e systemd.deb ]; then mkdir -p /etc/tmpfiles.d && ln -sf /dev/null /etc/tmpfiles.d/systemd.conf; fi
set +e
PATH=$INSTALLER_DIR:$PATH
dpkg=(dpkg --force-unsafe-io --force-confold --abort-after=9999 --auto-deconfigure)
for name in $LEFT_OUT; do dpkg+=("--path-exclude=/usr/share/$name/*"); done
if [ ! -s /var/lib/dpkg/status ]; then
  "${dpkg[@]}" --force-depends --install base-passwd.deb mawk.deb && rm base-passwd.deb mawk.deb
  exec "${dpkg[@]}" --force-depends --install -- *.deb
fi

# dpkg refuses to unpack a package before its pre-dependencies are set up, so it may take several rounds.
left=(*.deb)
while true; do
  "${dpkg[@]}" --install "${left[@]}" 2>&1 | tee /tmp/said
  sed -n 's/^dpkg: error processing archive \(.*\.deb\) (--install):$/\1/p' /tmp/said >/tmp/refused
  mapfile -t refused </tmp/refused
  # systemd makes these files with no permissions, which only a real root can do without.
  "${dpkg[@]}" --configure --pending || { chmod u+rw /etc/*shadow && "${dpkg[@]}" --configure --pending; }
  status=$?
  if [ ${#refused[@]} = 0 ]; then exit $status; fi
  if [ ${#refused[@]} = ${#left[@]} ]; then cat /tmp/said; exit 1; fi
  left=("${refused[@]}")
done
