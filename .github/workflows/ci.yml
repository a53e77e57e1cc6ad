name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install --editable ".[dev]"
      - run: python tests/installing.py
      - if: runner.os == 'Linux'
        run: make check thorough PYTHON=python
      - if: runner.os != 'Linux'
        run: mypy
      # The suite's stand-in programs, links and modes need POSIX, so Windows gets only the steps above.
      - if: runner.os == 'macOS'
        run: pytest --numprocesses 2 --ignore-glob "tests/web/test_browser*.py"
