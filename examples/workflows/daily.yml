# A diagnosis every day, in the job's summary and in one issue.
name: firstfault

on:
  schedule:
    - cron: "17 5 * * *" # Runs on the hour are the likeliest to be late or dropped.
  workflow_dispatch:

permissions:
  actions: read
  checks: read
  contents: read
  issues: write

concurrency: firstfault

jobs:
  report:
    runs-on: ubuntu-latest
    steps:
      - uses: OWNER/firstfault@v0.1.0
        with:
          issue: true
