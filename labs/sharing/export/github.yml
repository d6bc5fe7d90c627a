# Exported by lab. It runs the recipe, and keeps the run as a bundle that `lab run bug.lab` replays.
name: << name >>

on:
  workflow_dispatch:
  push:
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  lab:
<% if cells %>
    name: ${{ matrix.name }}
    strategy:
      fail-fast: false
      matrix:
        include:
<% for cell in cells %>
          - name: << cell.name >>
            runner: << cell.runner >>
            arguments: << cell.arguments >>
<% endfor %>
<% endif %>
    runs-on: << runner >>
    env:
      MSYS_NO_PATHCONV: "1"
    steps:
      - name: Keep line endings as they were committed, and place the store
        run: |
          git config --global core.autocrlf false
          echo "LAB_HOME=$RUNNER_TEMP/lab" >> "$GITHUB_ENV"
      - uses: actions/checkout@v7
        with:
          submodules: recursive
          persist-credentials: false
<% if history %>
          fetch-depth: 0
<% endif %>
<% if lfs %>
          lfs: true
<% endif %>
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - name: Install lab
        env:
          LAB_REQUIREMENT: << requirement >>
        run: python -m pip install -- "${LAB_REQUIREMENT:?set this repository variable to where pip gets lab}"
<% if windows %>
      - name: Start Docker, which is often stopped when the runner starts
        if: runner.os == 'Windows'
        shell: pwsh
        run: |
          Start-Service docker
          foreach ($attempt in 1..60) {
            docker info *> $null
            if ($LASTEXITCODE -eq 0) { exit 0 }
            Start-Sleep 2
          }
          docker info
<% endif %>
      - name: Restore the store
        id: cache
        uses: actions/cache/restore@v6
        with:
          key: << key >>
          path: |
<% for folder in cached %>
            ${{ runner.temp }}/lab/<< folder >>
<% endfor %>
      - name: Run
        id: run
        run: << run >>
      - name: Make the bundle
        id: share
        if: ${{ !cancelled() && steps.run.outcome != 'skipped' }}
        continue-on-error: true
        # The checkout holds only committed files, and whoever can fetch an artifact can read those already.
        # The steps' downloads may have come from a private host.
        run: |
          id=$(python -c 'import json, sys; print(json.load(sys.stdin)["id"])' < "$RUNNER_TEMP/run.json")
          lab share "$id" --allow-all --without-downloads -o "$RUNNER_TEMP/bug.lab"
      # Only a run that got as far as its steps can be shared, and only such a run has fetched everything.
      - name: Save the store
        if: ${{ !cancelled() && steps.share.outcome == 'success' && steps.cache.outputs.cache-hit != 'true' }}
        continue-on-error: true
        uses: actions/cache/save@v6
        with:
          key: ${{ steps.cache.outputs.cache-primary-key }}
          path: |
<% for folder in cached %>
            ${{ runner.temp }}/lab/<< folder >>
<% endfor %>
      - name: Upload the bundle and the JUnit results
        if: ${{ !cancelled() && steps.run.outcome != 'skipped' }}
        continue-on-error: true
        uses: actions/upload-artifact@v7
        with:
          name: bug-lab<< "-${{ strategy.job-index }}" if cells else "" >>
          path: |
            ${{ runner.temp }}/bug.lab
            ${{ runner.temp }}/junit.xml
