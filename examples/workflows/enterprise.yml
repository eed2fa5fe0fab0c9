# The daily diagnosis, for an Enterprise Server that lacks the versions of the actions that the whole Action uses.
name: firstfault

on:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:

permissions:
  actions: read
  checks: read
  contents: read
  issues: write

concurrency: firstfault

defaults:
  run:
    shell: bash

jobs:
  report:
    runs-on: self-hosted
    steps:
      - uses: OWNER/firstfault/action/install@v0.1.0
        with:
          releases: ${{ vars.FIRSTFAULT_RELEASES }}
      # Name whichever version of actions/cache your server has.
      - uses: actions/cache/restore@v4
        with:
          path: ${{ env.FIRSTFAULT_STORE }}
          key: firstfault-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: firstfault-
      - run: firstfault publish "$GITHUB_REPOSITORY" --since 30d --issue
        env:
          GH_ENTERPRISE_TOKEN: ${{ github.token }}
      - run: firstfault prune --max-size 500M --forget 90d
      - if: always()
        uses: actions/cache/save@v4
        with:
          path: ${{ env.FIRSTFAULT_STORE }}
          key: firstfault-${{ github.run_id }}-${{ github.run_attempt }}
