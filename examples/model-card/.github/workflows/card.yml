name: card
on: [push, pull_request]
permissions:
  contents: read
env:
  # Where pip finds upscale-audit, which is not on PyPI: git+URL@COMMIT, or the path of a wheel in your repository.
  # It is set here because a pull request from a fork gets no repository variables.
  UPSCALE_AUDIT: ""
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
        run: |
          pip install torch --index-url https://download.pytorch.org/whl/cpu
          pip install "${UPSCALE_AUDIT:?Set UPSCALE_AUDIT at the top of this workflow}"
      - name: Check the card
        # Leave out --spot-check if the job has none of the test set.
        run: pytest audit --baseline=audit/baseline.json --spot-check=20 --claims-markdown="$GITHUB_STEP_SUMMARY"
