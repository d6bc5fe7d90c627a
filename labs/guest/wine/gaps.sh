# shellcheck shell=bash
# Prints what a step needed and Wine lacks, from Wine's own messages and from the files that the step left.

# These make even a pass meaningless. $1 holds Wine's messages.
gaps_in_any_step() {
  sed -nE 's/^[0-9a-f]+:fixme:(certutil|fc|find|findstr|robocopy|sort|subst|where|wmic):.*/\1 as it was used/p' "$1"
  # findstr passes over other options, and takes a pattern for plain text unless it is given /r.
  sed -nE '/:trace:findstr:wmain/ { /L"\/([^cilr]|[cilr][^":])/Ib gap; /L"\/(r"|l"|c:)/Ib; /wmain L"[^"]*" (L"\/." )*L"[^"]*[*^[]/!b
    :gap s/.*/findstr as it was used/p }' "$1"
}

# These may be why a step failed. $2 is a file from the step's start.
gaps_in_failed_step() {
  sed -nE 's/.*unimplemented function ([^ ,]+).*/a program that calls \1/p
    s/.*(:err:mscoree:|Library mscoree\.dll).*/a .NET program/Ip
    s/.*wow64.*/a 32-bit program/Ip
    s/.*:fixme:file:CreateSymbolicLink.*/a program that makes symbolic links/p' "$1"
  find /src -name CMakeCache.txt -newer "$2" | while IFS= read -r cache; do
    if grep -qaE '^CMAKE_GENERATOR(:\w+=Visual Studio|_(PLATFORM|TOOLSET):\w+=\w)' "$cache"; then
      echo "CMake's Visual Studio generator, which needs MSBuild"
    elif grep -qa '^CMAKE_GENERATOR:.*Multi-Config' "$cache" && grep -qa '^CUDA_VERSION:' "$cache"; then
      echo "CMake's FindCUDA with --config (plain Ninja can: -G Ninja -DCMAKE_BUILD_TYPE=...)"
    fi
  done
}
