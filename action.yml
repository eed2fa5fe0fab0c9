name: firstfault
description: Finds what broke first in flaky CI, and keeps a job summary and an issue up to date
branding:
  icon: activity
  color: red

inputs:
  mode:
    description: >-
      `report` fetches and publishes. `fetch` only fetches, for later steps that run firstfault. `why` judges one
      change, and `rerun` also re-runs it if that can make it green. `quarantine` checks the quarantine's entries.
      `install` only puts firstfault on the path.
    default: report
  token:
    description: The token with which to read runs, and write what is asked for
    default: ${{ github.token }}
  repository:
    description: The repository to diagnose, as OWNER/REPO
    default: ${{ github.repository }}
  since:
    description: How far back to fetch and report, as a date or an age
    default: 30d
  workflow:
    description: Only these workflows, one a line, by name, file or id
  branch:
    description: Only this branch
  green:
    description: How many of each row's newest green logs to fetch, or `all`
    default: "3"
  reserve:
    description: The percentage of the API's hourly quota to leave to other workflows
    default: "20"
  issue:
    description: Whether to keep one issue up to date. It needs the permission `issues` set to `write`.
    default: "false"
  issue-title:
    description: The title with which to create the issue
  issue-label:
    description: The labels with which to create the issue, one a line
  family-issues:
    description: Keep an issue for each family that has cost this many runner minutes. It needs `issues` too.
  mention:
    description: Whether those issues notify their families' owners
    default: "false"
  link:
    description: For `why` and `rerun`, the run or pull request. By default, the run that started this workflow.
    default: ${{ github.event.workflow_run.html_url }}
  comment:
    description: Whether to keep a comment on the pull request. It needs `pull-requests` set to `write`.
    default: "false"
  status:
    description: Whether to set the commit status `firstfault`. It needs `statuses` set to `write`.
    default: "false"
  wait:
    description: For `rerun`, whether to see each attempt through, and start the next
    default: "false"
  max-attempts:
    description: For `rerun`, the most attempts that a run may have
  budget:
    description: For `rerun`, the most runner minutes that re-runs may take in a day
  fail-on:
    description: Fail the step for these kinds of family, such as `regression,cascade`
  config:
    description: The path of a firstfault.toml. By default, the one in the workspace, if it is checked out.
  max-size:
    description: The size to which the cached store is pruned
    default: 500M
  forget:
    description: The age at which the store drops a run, with its diagnosis
    default: 90d
  save-cache:
    description: >-
      Whether to save to the cache. `auto` does, except under `workflow_run`, `pull_request_target` and
      `issue_comment`, which may only read it.
    default: auto
  artifact:
    description: >-
      The name of the artifact that holds the report as JSON and HTML. Empty uploads none, and nor does an
      Enterprise Server.
    default: firstfault-report
  binary:
    description: The path of a firstfault to use, in place of installing one
  releases:
    description: >-
      The address under which each release's files are, in a folder named by its tag. By default, the Action's own
      repository on this server.

outputs:
  families:
    description: How many families the report has
    value: ${{ steps.run.outputs.families }}
  new:
    description: How many are new since the last run
    value: ${{ steps.run.outputs.new }}
  worse:
    description: How many are worse
    value: ${{ steps.run.outputs.worse }}
  fixed:
    description: How many are newly fixed
    value: ${{ steps.run.outputs.fixed }}
  partial:
    description: "`true` if runs or logs are missing, as they are after a stop at the quota"
    value: ${{ steps.run.outputs.partial }}
  cleared:
    description: For `why`, `rerun` and `quarantine`, `true` if the command found nothing for anyone to do
    value: ${{ steps.run.outputs.cleared }}
  issue-url:
    description: The issue's web page
    value: ${{ steps.run.outputs.issue-url }}
  json:
    description: The path of the report as JSON
    value: ${{ steps.run.outputs.json }}
  html:
    description: The path of the report as HTML
    value: ${{ steps.run.outputs.html }}
  store:
    description: The path of the store
    value: ${{ steps.prepare.outputs.store }}
  cache-key:
    description: The key under which the store is cached. Add a suffix to save it again after changing it.
    value: ${{ steps.prepare.outputs.store-key }}

runs:
  using: composite
  steps:
    - name: Find firstfault
      id: prepare
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/prepare.sh"
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
        INPUT_BINARY: ${{ inputs.binary }}
        INPUT_RELEASES: ${{ inputs.releases }}
        INPUT_SAVE_CACHE: ${{ inputs.save-cache }}
        INPUT_REPOSITORY: ${{ inputs.repository }}
        INPUT_WORKFLOW: ${{ inputs.workflow }}
        INPUT_BRANCH: ${{ inputs.branch }}

    - name: Restore an earlier build
      id: built
      if: steps.prepare.outputs.build-key != ''
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.prepare.outputs.binary }}
        key: ${{ steps.prepare.outputs.build-key }}

    - name: Build firstfault
      id: build
      if: steps.prepare.outputs.build-key != '' && steps.built.outputs.cache-hit != 'true'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/build.sh"

    - name: Save the build
      if: steps.build.outcome == 'success' && steps.prepare.outputs.saves == 'true'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.prepare.outputs.binary }}
        key: ${{ steps.prepare.outputs.build-key }}

    - name: Restore the store
      if: inputs.mode != 'install'
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.prepare.outputs.store }}
        key: ${{ steps.prepare.outputs.store-key }}
        restore-keys: ${{ steps.prepare.outputs.store-prefix }}

    - name: Fetch, report and publish
      id: run
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/run.sh"
      env:
        BINARY: ${{ steps.prepare.outputs.binary }}
        FIRSTFAULT_STORE: ${{ steps.prepare.outputs.store }}
        INPUT_MODE: ${{ inputs.mode }}
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_REPOSITORY: ${{ inputs.repository }}
        INPUT_SINCE: ${{ inputs.since }}
        INPUT_WORKFLOW: ${{ inputs.workflow }}
        INPUT_BRANCH: ${{ inputs.branch }}
        INPUT_GREEN: ${{ inputs.green }}
        INPUT_RESERVE: ${{ inputs.reserve }}
        INPUT_ISSUE: ${{ inputs.issue }}
        INPUT_ISSUE_TITLE: ${{ inputs.issue-title }}
        INPUT_ISSUE_LABEL: ${{ inputs.issue-label }}
        INPUT_FAMILY_ISSUES: ${{ inputs.family-issues }}
        INPUT_MENTION: ${{ inputs.mention }}
        INPUT_LINK: ${{ inputs.link }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_STATUS: ${{ inputs.status }}
        INPUT_WAIT: ${{ inputs.wait }}
        INPUT_MAX_ATTEMPTS: ${{ inputs.max-attempts }}
        INPUT_BUDGET: ${{ inputs.budget }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_MAX_SIZE: ${{ inputs.max-size }}
        INPUT_FORGET: ${{ inputs.forget }}

    # Whatever ended the step above, what it fetched is complete and has been paid for.
    - name: Save the store
      if: >-
        always() && steps.run.outcome != 'skipped' && inputs.mode != 'install'
        && steps.prepare.outputs.saves == 'true'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.prepare.outputs.store }}
        key: ${{ steps.prepare.outputs.store-key }}

    - name: Upload the report
      if: always() && steps.run.outputs.html != '' && inputs.artifact != '' && steps.prepare.outputs.uploads == 'true'
      uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
      with:
        name: ${{ inputs.artifact }}
        path: |
          ${{ steps.run.outputs.json }}
          ${{ steps.run.outputs.html }}
        overwrite: true
