. "$PSScriptRoot/common.ps1"

New-Item -ItemType Directory -Force 'C:\src', 'C:\lab\run', 'C:\lab\prefix' | Out-Null
Set-ItemProperty 'HKLM:\SYSTEM\CurrentControlSet\Control\FileSystem' -Name LongPathsEnabled -Value 1
