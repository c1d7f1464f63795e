# Set the repository variable UPSCALE_AUDIT to where pip finds upscale-audit: git+URL@COMMIT, or the path of a wheel in
# your repository. It is not on PyPI.
name: card
on: [push, pull_request]
permissions:
  contents: read
jobs:
  card:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          lfs: true
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install
        env:
          SOURCE: ${{ vars.UPSCALE_AUDIT }}
        run: |
          pip install torch --index-url https://download.pytorch.org/whl/cpu
          pip install "${SOURCE:?Set the repository variable UPSCALE_AUDIT}"
      - name: Check the card
        # Leave out --spot-check if the job has none of the test set.
        run: pytest audit --baseline=audit/baseline.json --spot-check=20 --claims-markdown="$GITHUB_STEP_SUMMARY"
