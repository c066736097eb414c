# Fails if one llc gets a case wrong that the other does not. See docs/gate.md.
name: Gate

on:
  workflow_call:
    inputs:
      pylower:
        description: What pip installs, a git URL or a wheel in the artifact
        type: string
        required: true
      artifact:
        description: The artifact that holds both builds, with any LLVM libraries that they load
        type: string
        required: true
      llc:
        description: The llc under test, as a path in the artifact
        type: string
        required: true
      baseline:
        description: The llc without the change, likewise
        type: string
        required: true
      seconds:
        description: Length of the campaign
        type: number
        default: 600

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    env:
      PYLOWER: ${{ inputs.pylower }}
      LLC: ./${{ inputs.llc }}
      BASELINE: ./${{ inputs.baseline }}
      CAMPAIGN_SECONDS: ${{ inputs.seconds }}
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: ${{ inputs.artifact }}
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - name: Install pylower
        run: pip install "$PYLOWER"
      - name: Fuzz against the baseline
        run: |
          chmod +x "$LLC" "$BASELINE"  # An artifact keeps no modes.
          pylower fuzz --llvm "$LLC" --baseline "$BASELINE" --time "$CAMPAIGN_SECONDS" --out gate
      - name: Write the page
        if: ${{ failure() && hashFiles('gate/findings.json') != '' }}
        run: pylower report gate
      - name: Keep the findings
        if: ${{ failure() }}
        uses: actions/upload-artifact@v7
        with:
          name: pylower-gate
          path: gate/
