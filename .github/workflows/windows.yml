# Started by hand, since whoever starts it accepts the vendors' terms. The images stay on the runner.
name: Windows

on:
  workflow_dispatch:
    inputs:
      accept-licences:
        description: I accept the terms of Windows Server Core, Visual Studio Build Tools and CUDA (docs/how-to/windows.md)
        type: boolean
        required: true
        default: false

permissions:
  contents: read

jobs:
  zfp-cuda-win:
    runs-on: windows-2022
    timeout-minutes: 180
    env:
      LAB_HOME: D:\lab
      ACCEPT: ${{ inputs.accept-licences && '--accept-licence microsoft --accept-licence nvidia' || '' }}
    defaults:
      run:
        shell: cmd
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - run: python -m pip install .
      # The service is often stopped when the runner starts.
      - name: Start Docker
        shell: pwsh
        run: |
          Start-Service docker
          foreach ($attempt in 1..60) {
            docker info *> $null
            if ($LASTEXITCODE -eq 0) { exit 0 }
            Start-Sleep 2
          }
          docker info
      - name: A tiny program builds, stage by stage
        run: lab doctor --try %ACCEPT%
      # One job, so that both runs share the images.
      - name: The report's link error is reproduced
        if: ${{ !cancelled() }}
        run: lab run zfp-cuda-win %ACCEPT%
      - name: The fix builds, and passes its CPU tests
        if: ${{ !cancelled() }}
        run: lab run zfp-cuda-win:fixed %ACCEPT%
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: runs
          path: D:\lab\runs
