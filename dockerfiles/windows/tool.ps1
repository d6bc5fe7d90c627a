. "$PSScriptRoot/common.ps1"

switch ($env:KIND) {
    'zip' {
        $unpacked = "$env:FOLDER-unpacked"
        Add-Type -AssemblyName System.IO.Compression.FileSystem
        [IO.Compression.ZipFile]::ExtractToDirectory($Installer.FullName, $unpacked)
        $top = @(Get-ChildItem $unpacked)
        $root = if ($top.Count -eq 1 -and $top[0].PSIsContainer) { $top[0].FullName } else { $unpacked }
        Move-Item $root $env:FOLDER
    }
    'nsis' { Invoke-Installer $Installer.FullName "/S /D=$env:FOLDER" }
    'msi' { Invoke-Installer msiexec "/i $($Installer.FullName) /qn /norestart INSTALLDIR=$env:FOLDER" }
    'python' {
        Invoke-Installer $Installer.FullName "/quiet InstallAllUsers=1 Include_launcher=0 TargetDir=$env:FOLDER"
    }
}
Assert-Installed (Join-Path $env:FOLDER '*')
Remove-Item $Installer.FullName
