name: pForge
description: Look for a proven patch for the failing tests, and suggest it on the pull request.
branding: {icon: check-circle, color: orange}

inputs:
  project:
    description: The project's folder.
    default: .
  python:
    description: The interpreter that runs the tests. By default pForge finds it, or builds an environment.
    default: ""
  pytest-args:
    description: Arguments for pytest, quoted as in a shell.
    default: ""
  update-tests:
    description: With "true", the change is taken to be right, and the patch makes the tests follow it.
    default: "false"
  time-limit:
    description: Seconds for the whole run.
    default: "300"
  token:
    description: With write access to pull requests, the patch is suggested there. Otherwise it is in the job's summary.
    default: ${{ github.token }}

outputs:
  status:
    description: green, fixed, plausible, partial, unconfirmed, unfixed or blocked.
    value: ${{ steps.fix.outputs.status }}
  patch:
    description: The path of the diff, if there is one.
    value: ${{ steps.fix.outputs.patch }}
  proof:
    description: The path of its proof.
    value: ${{ steps.fix.outputs.proof }}

runs:
  using: composite
  steps:
    - name: Install pForge beside the project's environment
      shell: bash
      run: |
        # The project's modules and its settings for uv are not for this install. The runner's own index is.
        cd "$RUNNER_TEMP"
        unset PYTHONPATH UV_CONFIG_FILE UV_PROJECT UV_WORKING_DIR UV_CONSTRAINT UV_BUILD_CONSTRAINT UV_OVERRIDE
        unset UV_EXCLUDE UV_EXCLUDE_NEWER UV_RESOLUTION UV_PRERELEASE UV_REQUIRE_HASHES PIP_CONSTRAINT PIP_REQUIRE_HASHES
        python3 -m venv "$RUNNER_TEMP/pforge-uv"
        "$RUNNER_TEMP/pforge-uv/bin/pip" install -q uv
        "$RUNNER_TEMP/pforge-uv/bin/uv" venv -q --clear --no-project --python '>=3.11' "$RUNNER_TEMP/pforge"
        "$RUNNER_TEMP/pforge-uv/bin/uv" pip install -q --compile-bytecode -p "$RUNNER_TEMP/pforge" "$GITHUB_ACTION_PATH"

    - name: Fetch the commits that a regression is traced in
      shell: bash
      env:
        PROJECT: ${{ inputs.project }}
        GITHUB_TOKEN: ${{ inputs.token }}
      run: |
        "$RUNNER_TEMP/pforge/bin/python" -P -m pforge.action deepen

    # A process that runs the project's code does not get the token.
    - id: fix
      name: Look for a patch
      shell: bash
      env:
        PROJECT: ${{ inputs.project }}
        PYTEST_ARGS: ${{ inputs.pytest-args }}
        UPDATE_TESTS: ${{ inputs.update-tests }}
        PFORGE_PYTHON: ${{ inputs.python }}
        PFORGE_TIME_LIMIT: ${{ inputs.time-limit }}
      run: |
        exec "$RUNNER_TEMP/pforge/bin/python" -P -m pforge.action fix

    - name: Suggest it
      shell: bash
      env:
        PROJECT: ${{ inputs.project }}
        JOB: ${{ steps.fix.outputs.job }}
        GITHUB_TOKEN: ${{ inputs.token }}
      run: |
        "$RUNNER_TEMP/pforge/bin/python" -P -m pforge.action suggest
