name: Nightly research

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: write
  pull-requests: write

concurrency: autoresearch

jobs:
  research:
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"

      - name: Install
        env:
          SOURCE: ${{ vars.AUTORESEARCH_SOURCE }}
        run: python -m pip install "$SOURCE" # add what your own project needs

      - name: Remember earlier nights
        uses: actions/cache@v4
        with:
          path: |
            journal/notes*.md
            .git/autoresearch/memory
          key: autoresearch-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: autoresearch-

      - name: Look for an open pull request
        id: earlier
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          branches=$(gh pr list --limit 1000 --json headRefName --jq '.[].headRefName')
          if grep -q '^nightly-research/' <<< "$branches"; then
            echo "open=true" >> "$GITHUB_OUTPUT"
          fi

      - name: Run
        id: research
        if: steps.earlier.outputs.open != 'true'
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        run: |
          status=0
          autoresearch run --model anthropic/claude-sonnet-5-6 \
            --max-cost 5 --max-time 2h --require-gain || status=$?
          case $status in
            0) echo "gain=true" >> "$GITHUB_OUTPUT" ;;
            3) echo "No gain was proven." ;;
            *) exit "$status" ;;
          esac
          autoresearch log --markdown | tee "$RUNNER_TEMP/summary.md" >> "$GITHUB_STEP_SUMMARY"
        shell: bash

      - name: Commit the change
        if: steps.research.outputs.gain == 'true'
        run: |
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          git switch --create "nightly-research/$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT"
          autoresearch diff > journal/kept.diff
          autoresearch apply

      - name: Open a pull request
        if: steps.research.outputs.gain == 'true'
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh auth setup-git
          git push --set-upstream origin HEAD
          gh pr create --base "$GITHUB_REF_NAME" --title "Nightly research, $(date +%F)" \
            --body-file "$RUNNER_TEMP/summary.md"

      - name: Keep the journal
        if: always()
        uses: actions/upload-artifact@v4
        with:
          name: journal-${{ github.run_attempt }}
          path: journal
          if-no-files-found: ignore
