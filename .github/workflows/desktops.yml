# The host's self-test on real desktops, with nothing of Stepwell installed but the host.
name: desktops

on:
  push:
    branches: [main]
    paths: [services/stepwell_host/**, tests/host/macos/declared.py, .github/workflows/desktops.yml]
  pull_request:
    paths: [services/stepwell_host/**, tests/host/macos/declared.py, .github/workflows/desktops.yml]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  selftest:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest, ubuntu-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 15
    defaults:
      run:
        shell: bash
    env:
      PYTHONUTF8: "1"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      # The self-test tries OCR where there is an engine. Linux takes tesseract, and the others the host's own extra.
      - name: Install the host
        run: python -m pip install "./services/stepwell_host${{ runner.os != 'Linux' && '[ocr]' || '' }}"

      - name: Install a desktop
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends \
            xvfb xauth openbox dbus at-spi2-core mousepad zenity tesseract-ocr fonts-dejavu-core
      - name: Run the self-test under Xvfb
        if: runner.os == 'Linux'
        run: |
          cat > "$RUNNER_TEMP/session" <<'SESSION'
          /usr/libexec/at-spi-bus-launcher --launch-immediately --a11y=1 >&2 &
          openbox --startup "touch $RUNNER_TEMP/managed" >&2 &
          until [ -e "$RUNNER_TEMP/managed" ]; do sleep 0.1; done
          stepwell-host selftest --json > selftest.json
          SESSION
          LANG=C.UTF-8 GSETTINGS_BACKEND=memory \
            xvfb-run --auto-servernum --server-args="-screen 0 1280x800x24" dbus-run-session bash "$RUNNER_TEMP/session"

      # Nothing is granted here for macOS. It asks about the program that is responsible for a process, which is the
      # runner's agent, and GitHub's images give that Accessibility and Screen Recording: see configure-tccdb-macos.sh
      # in actions/runner-images.
      - name: Run the self-test
        if: runner.os != 'Linux'
        run: stepwell-host selftest --json > selftest.json
      - name: Show what this image permits
        if: failure() && runner.os == 'macOS'
        run: |
          sudo sqlite3 -readonly "/Library/Application Support/com.apple.TCC/TCC.db" \
            "SELECT service, client, auth_value FROM access
             WHERE service IN ('kTCCServiceAccessibility', 'kTCCServiceScreenCapture', 'kTCCServicePostEvent')"
      - name: Look up the selectors that pyobjc does not describe
        if: ${{ !cancelled() && runner.os == 'macOS' }}
        run: python -P tests/host/macos/declared.py

      - name: Show the report
        if: ${{ !cancelled() }}
        run: cat selftest.json
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: selftest-${{ matrix.os }}
          path: selftest.json
          if-no-files-found: error
