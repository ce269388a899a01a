name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    name: Python ${{ matrix.python }} on ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest]
        python: ["3.11", "3.12", "3.13", "3.14"]
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/setup-node@v5
        with:
          node-version: 22

      - name: Install the system's packages
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq ripgrep libmagic1
          # The sandbox needs user namespaces, and its overlay a newer bubblewrap than Ubuntu 24.04 has.
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          "$CONDA/bin/conda" create -qy -p "$RUNNER_TEMP/tools" --override-channels -c conda-forge 'bubblewrap>=0.11'
          sudo ln -sf "$RUNNER_TEMP/tools/bin/bwrap" /usr/local/bin/bwrap
      - name: Lint, types and tests
        if: runner.os == 'Linux'
        run: scripts/test

      # The rest of the suite needs Linux.
      - name: Test the policy and Seatbelt's rules
        if: runner.os == 'macOS'
        run: |
          scripts/install
          .venv/bin/pip install --quiet -r requirements-dev.txt
          .venv/bin/pytest -q tests/policy tests/store tests/seatbelt/test_{control,profile,trial}.py \
            --ignore tests/policy/shell/test_against_bash.py
      - name: Prove Seatbelt on the real hosts
        if: runner.os == 'macOS'
        run: |
          .venv/bin/bridge hosts install
          # With the gate alone the proof would pass too. `doctor` itself exits with 1, as no host is logged in.
          .venv/bin/bridge doctor --json >"$RUNNER_TEMP/doctor.json" || true
          jq .sandbox "$RUNNER_TEMP/doctor.json"
          jq --exit-status '.sandbox.back_end == "seatbelt"' "$RUNNER_TEMP/doctor.json"
          .venv/bin/bridge doctor --prove
