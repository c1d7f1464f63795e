# Copy this to .github/workflows/claims.yml, and fill in UPSCALE_AUDIT below.
name: claims
on: [push, pull_request]
permissions:
  contents: read
env:
  # Where pip finds upscale-audit, which is not on PyPI: git+URL@COMMIT, or the path of a wheel in your repository.
  # It is set here because a pull request from a fork gets no repository variables.
  UPSCALE_AUDIT: ""
jobs:
  verify:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install
        run: pip install "${UPSCALE_AUDIT:?Set UPSCALE_AUDIT at the top of this workflow}"
      - name: Verify
        # For a paper of your own, write pytest and its folder, such as pytest audit, in place of upscale-audit verify.
        run: >
          upscale-audit verify --baseline=baseline.json --claims-markdown="$GITHUB_STEP_SUMMARY"
          --claims-html=audit.html --junitxml=junit.xml
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: audit
          path: |
            audit.html
            junit.xml
