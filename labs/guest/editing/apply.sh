# shellcheck shell=bash
# Defines `apply NUMBER`, which brings a set of the user's edits into the work tree, and gives each changed file
# the present time. The tar file is the last of a set to arrive.
apply() (
  cd "$SOURCE_DIR" || exit
  PATH=/usr/bin:/bin
  unset TAR_OPTIONS
  [[ ! -s $FILES_DIR/changes-$1.gone ]] || xargs -0 rm -rf -- <"$FILES_DIR/changes-$1.gone" || exit
  tar -xmpf "$FILES_DIR/changes-$1.tar"
)
