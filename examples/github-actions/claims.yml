# Copy this to .github/workflows/claims.yml, and set the repository variable UPSCALE_AUDIT to where pip finds
# upscale-audit: git+URL@COMMIT, or the path of a wheel in your repository. It is not on PyPI.
name: claims
on: [push, pull_request]
permissions:
  contents: read
jobs:
  verify:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install
        env:
          SOURCE: ${{ vars.UPSCALE_AUDIT }}
        run: pip install "${SOURCE:?Set the repository variable UPSCALE_AUDIT}"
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
