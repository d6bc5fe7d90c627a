$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'
$Installer = Get-Item (Join-Path $PSScriptRoot 'installer.*')
$Temp = [IO.Path]::GetTempPath()
# A script sets these: patterns of the files that its installer logs to, and what its exit codes mean.
$Logs = @()
$Meanings = @{}

function Get-Logs {
    $Logs | ForEach-Object { Get-Item $_ -ErrorAction SilentlyContinue } |
        Where-Object { -not $_.PSIsContainer } | Sort-Object LastWriteTime
}

# A quiet installer says nothing, and its logs go with the failed layer.
function Stop-Install([string] $Why) {
    foreach ($log in Get-Logs | Select-Object -Last 3) {
        Write-Host "The end of $($log.Name):"
        Get-Content $log.FullName -Tail 20 -ErrorAction SilentlyContinue | ForEach-Object { Write-Host "  $_" }
    }
    Write-Host "error: $Why"
    exit 1
}

function Assert-ExitCode([int] $Code) {
    # 3010 is success with a wish for a restart, which the next container is.
    if ($Code -in 0, 3010) { return }
    $unsigned = [string] ([long] $Code -band 4294967295)
    Stop-Install "The installer exited with $unsigned. $($Meanings[$unsigned])"
}

# DEADLINE is in seconds. Lines that start with "lab: " are shown to the user while the image is built.
function Invoke-Installer([string] $Program, [string] $Arguments) {
    $deadline, $clock = [int] $env:DEADLINE, [Diagnostics.Stopwatch]::StartNew()
    $process = Start-Process -FilePath $Program -ArgumentList $Arguments -PassThru
    $null = $process.Handle  # without one, the exit code is lost
    while (-not $process.WaitForExit(1000 * [Math]::Min(60, $deadline))) {
        if ($clock.Elapsed.TotalSeconds -ge $deadline - 0.5) {
            $process.Kill()
            Stop-Install "The installer was stopped at its deadline of $deadline seconds."
        }
        $last = Get-Logs | Select-Object -Last 1 | Get-Content -Tail 1 -ErrorAction SilentlyContinue
        Write-Host "lab: Installing for $([int] $clock.Elapsed.TotalMinutes) min. $last"
    }
    Assert-ExitCode $process.ExitCode
}

# Some installers pass over a component that they do not know, and still report success.
function Assert-Installed([string] $Path) {
    if (-not (Test-Path $Path)) {
        Stop-Install "The installer did not create $Path."
    }
}
