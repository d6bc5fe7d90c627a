. "$PSScriptRoot/common.ps1"

# From CUDA 11.4 on there is no installer: the files are already in place.
if ($env:PACKAGES) {
    $logFolder = New-Item -ItemType Directory -Force (Join-Path $Temp 'cuda-logs')
    $Logs = Join-Path $logFolder.FullName '*'
    $Meanings['3772776473'] = "It does not know one of these components: $env:PACKAGES"
    Invoke-Installer $Installer.FullName "-s -n -loglevel:6 -log:$($logFolder.FullName) $env:PACKAGES"
    Remove-Item $Installer.FullName
}
$integration = "$env:FOLDER\extras\visual_studio_integration\MSBuildExtensions\*"
Assert-Installed "$env:FOLDER\bin\nvcc.exe"
Assert-Installed $integration

# The installer looks for Visual Studio and not for Build Tools, where CMake would find no CUDA toolset.
$customizations = 'C:\BuildTools\MSBuild\Microsoft\VC\v*\BuildCustomizations'
Assert-Installed $customizations
foreach ($folder in Get-Item $customizations) {
    Copy-Item $integration $folder.FullName -Force
}
