name: Nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      seconds:
        description: Length of the campaign, in seconds
        type: number
        default: 1800

permissions:
  contents: read

concurrency:
  group: nightly

jobs:
  nightly:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
          cache: pip
      - name: Install pylower
        run: pip install --editable .
      - name: Replay, fuzz and compare with the known findings
        env:
          CAMPAIGN_SECONDS: ${{ inputs.seconds || 1800 }}
        run: ci/nightly --time "$CAMPAIGN_SECONDS" --out nightly-out
      - name: Show the summary
        if: ${{ !cancelled() && hashFiles('nightly-out/summary.md') != '' }}
        run: cat nightly-out/summary.md >> "$GITHUB_STEP_SUMMARY"
      - name: Keep the results
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: nightly
          path: |
            nightly-out/findings/
            nightly-out/findings.json
            nightly-out/junit.xml
            nightly-out/report.html
            nightly-out/summary.md
