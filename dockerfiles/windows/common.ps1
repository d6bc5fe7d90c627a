$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'
$Installer = Get-Item (Join-Path $PSScriptRoot 'installer.*')

function Invoke-Installer([string] $Program, [string] $Arguments) {
    $process = Start-Process -FilePath $Program -ArgumentList $Arguments -Wait -PassThru
    # 3010 is success with a wish for a restart, which the next container is.
    if ($process.ExitCode -notin 0, 3010) {
        throw "$Program $Arguments exited with $($process.ExitCode)."
    }
}

# Installers pass over a component that they do not know, and still report success.
function Assert-Installed([string] $Path) {
    if (-not (Test-Path $Path)) {
        throw "The installer did not create $Path."
    }
}
