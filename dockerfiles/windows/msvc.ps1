. "$PSScriptRoot/common.ps1"

$Logs = 'dd_bootstrapper_*.log', 'dd_setup_*.log' | ForEach-Object { Join-Path $Temp $_ }
$unpacked = 'With --engine wine, on Linux or in WSL 2, lab fetches and unpacks MSVC itself.'
$Meanings['5003'] = "It cannot reach Microsoft's servers, as happens behind a proxy. $unpacked"
$Meanings['1603'] = "Build Tools 2022 has failed so on ltsc2019: use a host that runs ltsc2022. $unpacked"
$components = @('Microsoft.VisualStudio.Workload.VCTools') + $env:COMPONENTS.Split(' ')
$options = '--quiet --wait --norestart --nocache --installPath C:\BuildTools --addProductLang en-US'
Invoke-Installer $Installer.FullName "$options --add $($components -join ' --add ')"
Assert-Installed 'C:\BuildTools\VC\Auxiliary\Build\vcvarsall.bat'
Assert-Installed "${env:ProgramFiles(x86)}\Windows Kits\10\Include\$env:SDK\um\Windows.h"
Remove-Item $Installer.FullName
