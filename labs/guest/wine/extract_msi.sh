# shellcheck shell=bash
# Unpacks each MSI file, whose CAB files lie beside it, into a folder of its own.
for installer in *.msi; do
  /opt/lab/msitools/bin/msiextract --directory "$LAB_PREFIX/$installer" "$installer" > /dev/null
done
