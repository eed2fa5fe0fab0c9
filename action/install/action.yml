# A runner resolves every action that another names before the job starts, and an Enterprise Server may lack
# the versions that the whole Action names. So this one must name none.
name: Install firstfault
description: Puts firstfault on the path, sets FIRSTFAULT_STORE, and uses no other action

inputs:
  releases:
    description: The address under which each release's files are, in a folder named by its tag

runs:
  using: composite
  steps:
    - shell: bash
      run: bash "$GITHUB_ACTION_PATH/../install.sh"
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
        INPUT_RELEASES: ${{ inputs.releases }}
