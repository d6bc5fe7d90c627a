. "$PSScriptRoot/common.ps1"

$Logs = Join-Path $Temp 'install*.log'
$log = Join-Path $Temp 'install.log'
switch ($env:KIND) {
    'nsis' {
        # Old LLVM installers wait for a key unless they find a place for their Visual Studio 2015 toolset.
        $toolsets = "${env:ProgramFiles(x86)}/MSBuild/Microsoft.Cpp/v4.0/V140/Platforms/x64/PlatformToolsets"
        New-Item -ItemType Directory -Force $toolsets | Out-Null
        Invoke-Installer $Installer.FullName "/S /D=$env:FOLDER"
    }
    'msi' {
        Invoke-Installer msiexec "/i $($Installer.FullName) /qn /norestart /l* $log INSTALLDIR=$env:FOLDER"
    }
    'python' {
        $options = "/quiet /log $log InstallAllUsers=1 Include_launcher=0"
        Invoke-Installer $Installer.FullName "$options TargetDir=$env:FOLDER"
    }
}
Assert-Installed (Join-Path $env:FOLDER '*')
Remove-Item $Installer.FullName
