# Microsoft's and NVIDIA's compilers under Wine. Their terms are yours to accept (docs/how-to/windows.md): set the
# repository variable ACCEPT_LICENCES to "true", or tick the box. Their files stay on the runner.
name: Wine

on:
  push:
  workflow_dispatch:
    inputs:
      accept-licences:
        description: I accept the terms of Visual Studio Build Tools and CUDA
        type: boolean
        required: true
        default: false

permissions:
  contents: read

jobs:
  zfp-cuda-win:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    env:
      LAB_ENGINE: wine
      ACCEPTED: ${{ inputs.accept-licences || vars.ACCEPT_LICENCES == 'true' }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - run: python -m pip install .
      - name: Allow the sandbox, and place the store
        run: |
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          echo "LAB_HOME=$RUNNER_TEMP/lab" >> "$GITHUB_ENV"
      - name: The stand-in reproduces the link error
        run: lab run zfp-cuda-win:stand-in
      - if: ${{ !cancelled() && env.ACCEPTED != 'true' }}
        run: echo "::warning::MSVC was not tried. To accept its terms and CUDA's, set the variable ACCEPT_LICENCES to true."
      - name: A tiny program builds, stage by stage
        if: ${{ !cancelled() && env.ACCEPTED == 'true' }}
        run: lab doctor --try --accept-licence microsoft --accept-licence nvidia
      - name: The report's link error is reproduced
        if: ${{ !cancelled() && env.ACCEPTED == 'true' }}
        run: lab run zfp-cuda-win
      - name: The fix builds, and passes its CPU tests
        if: ${{ !cancelled() && env.ACCEPTED == 'true' }}
        run: lab run zfp-cuda-win:fixed
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: runs
          path: ${{ runner.temp }}/lab/runs
