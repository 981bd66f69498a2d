name: rbpf check
description: Fail a pull request that makes Ruby code slower, and name the method to blame.

inputs:
  base:
    description: The shell command to compare with. Leave it out to check only a budget.
    default: ""
  head:
    description: The shell command to judge.
    required: true
  threshold:
    description: >-
      The least slowdown that fails, in percent of the base's total. Add MEASURE=PERCENT for cpu,
      elapsed, objects, waits or queries, after a space, a comma or a newline, as in "5 objects=1".
    default: "5"
  together:
    description: >-
      Whether to run base and head at once on one CPU, which shows a smaller slowdown sooner. They
      must then share no port, file or database.
    default: "false"
  max-time:
    description: How long to try for a verdict.
    default: 60s
  mode:
    description: cpu or wall.
    default: cpu
  sampler:
    description: >-
      bpf, which takes root or sudo; poll, which takes neither; or auto, which is bpf if the job can
      use it, and otherwise poll, with a notice.
    default: auto
  when:
    description: Count a thread only while it has this key set, so as to leave out booting.
    default: ""
  budget:
    description: A file of budgets for the head.
    default: ""
  require-seen:
    description: Whether a budget fails if its subject is in no sample.
    default: "false"
  fail-on-inconclusive:
    description: Whether an inconclusive check fails the job. If not, it warns.
    default: "false"
  artifact:
    description: >-
      The name under which the profiles and reports are kept, which must be unique in the run. A *
      becomes random digits that make it so. Empty keeps none.
    default: rbpf-*
  binary:
    description: An rbpf that is built already. By default the action builds its own.
    default: ""

outputs:
  verdict:
    description: pass, regression, inconclusive, or error.
    value: ${{ steps.check.outputs.verdict }}
  folder:
    description: The folder with summary.md, result.json, junit.xml, diff.html and the profiles.
    value: ${{ steps.check.outputs.folder }}
  artifact:
    description: The name of the artifact, or empty if none is kept.
    value: ${{ steps.check.outputs.artifact }}

runs:
  using: composite
  steps:
    - name: Build rbpf
      if: inputs.binary == ''
      shell: bash
      run: '"$GITHUB_ACTION_PATH/tools/action-build"'

    - name: Check
      id: check
      shell: bash
      # Inputs go through the environment, so that no text of theirs becomes part of a script.
      env:
        RBPF_BASE: ${{ inputs.base }}
        RBPF_HEAD: ${{ inputs.head }}
        RBPF_THRESHOLD: ${{ inputs.threshold }}
        RBPF_TOGETHER: ${{ inputs.together }}
        RBPF_MAX_TIME: ${{ inputs.max-time }}
        RBPF_MODE: ${{ inputs.mode }}
        RBPF_SAMPLER: ${{ inputs.sampler }}
        RBPF_WHEN: ${{ inputs.when }}
        RBPF_BUDGET: ${{ inputs.budget }}
        RBPF_REQUIRE_SEEN: ${{ inputs.require-seen }}
        RBPF_FAIL_ON_INCONCLUSIVE: ${{ inputs.fail-on-inconclusive }}
        RBPF_ARTIFACT: ${{ inputs.artifact }}
        RBPF_BINARY: ${{ inputs.binary }}
      run: '"$GITHUB_ACTION_PATH/tools/action-check"'

    - name: Keep the profiles and reports
      if: ${{ !cancelled() && steps.check.outputs.artifact != '' }}
      uses: actions/upload-artifact@v6
      with:
        name: ${{ steps.check.outputs.artifact }}
        path: ${{ steps.check.outputs.folder }}
