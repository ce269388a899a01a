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
          sudo apt-get install -y -qq ripgrep libmagic1 bubblewrap apparmor-profiles
      - name: Check the remedy for AppArmor, on Ubuntu's own bubblewrap
        if: runner.os == 'Linux'
        run: |
          scripts/install
          back_end() { { .venv/bin/bridge doctor --json || true; } | jq --raw-output .sandbox.back_end; }
          test "$(back_end)" = landlock
          sudo apparmor_parser -r /usr/share/apparmor/extra-profiles/bwrap-userns-restrict
          test "$(back_end)" = bubblewrap
          # The tests nest one bubblewrap in another, which that profile forbids.
          sudo apparmor_parser -R /usr/share/apparmor/extra-profiles/bwrap-userns-restrict
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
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
