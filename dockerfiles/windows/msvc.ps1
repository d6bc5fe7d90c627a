. "$PSScriptRoot/common.ps1"

$Logs = 'dd_bootstrapper_*.log', 'dd_setup_*.log' | ForEach-Object { Join-Path $Temp $_ }
$components = @('Microsoft.VisualStudio.Workload.VCTools') + $env:COMPONENTS.Split(' ')
$options = '--quiet --wait --norestart --nocache --installPath C:\BuildTools --addProductLang en-US'
Invoke-Installer $Installer.FullName "$options --add $($components -join ' --add ')"
Assert-Installed 'C:\BuildTools\VC\Auxiliary\Build\vcvarsall.bat'
Assert-Installed "${env:ProgramFiles(x86)}\Windows Kits\10\Include\$env:SDK\um\Windows.h"
Remove-Item $Installer.FullName
