name: Real agents

# A push runs the pinned versions. Once a week the newest are tried, to learn early that one has changed.
on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 5 * * 1"

permissions:
  contents: read

jobs:
  agents:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - name: Allow a network namespace without root
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - if: github.event_name == 'schedule'
        name: Take the newest versions
        run: |
          sed -i -E 's/: "[0-9.]+"/: "latest"/' tests/real_agents/package.json
      - if: github.event_name == 'schedule'
        run: make agents PYTHON=python
      - if: github.event_name != 'schedule'
        run: make agents PYTHON=python ARGS='-m "not interactive"'
