. "$PSScriptRoot/common.ps1"

$components = @('Microsoft.VisualStudio.Workload.VCTools') + $env:COMPONENTS.Split(' ')
$options = '--quiet --wait --norestart --nocache --installPath C:\BuildTools --addProductLang en-US'
try {
    Invoke-Installer $Installer.FullName "$options --add $($components -join ' --add ')"
    Assert-Installed 'C:\BuildTools\VC\Auxiliary\Build\vcvarsall.bat'
    Assert-Installed "${env:ProgramFiles(x86)}\Windows Kits\10\Include\$env:SDK\um\Windows.h"
} catch {
    # The quiet installer says nothing, and its logs go with the failed layer.
    Get-Item "$env:TEMP\dd_*_errors.log", "$env:TEMP\dd_bootstrapper_*.log" | Get-Content -Tail 15
    throw
}
Remove-Item $Installer.FullName
