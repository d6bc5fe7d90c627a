# shellcheck shell=bash
# Builds clang-cl.exe and its kin, and the libraries that clang-cl asks the linker for, with zig.exe alone.
PATH=/opt/lab/wine/bin:$PATH
zig() { wine zig.exe "$@"; }

printf '%s\n' 'LIBRARY kernel32.dll' EXPORTS CreateProcessW ExitProcess GetCommandLineW GetExitCodeProcess \
  GetModuleFileNameW WaitForSingleObject > kernel32.def
zig lib /machine:x64 /def:kernel32.def /out:kernel32.lib
for source in zig_launcher zig_runtime; do
  zig clang --driver-mode=cl /c /O1 /Zl /GS- /clang:-fno-builtin "$source.c"
done
zig lld-link /entry:start /subsystem:console /nodefaultlib /Brepro zig_launcher.obj kernel32.lib /out:launcher.exe
for name in clang-cl lld-link llvm-lib; do cp launcher.exe "$LAB_PREFIX/$name.exe"; done

zig lib /out:runtime.lib zig_runtime.obj
mkdir "$LAB_PREFIX/runtime"
for name in msvcrt msvcrtd libcmt libcmtd oldnames; do cp runtime.lib "$LAB_PREFIX/runtime/$name.lib"; done
