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
    description: The least slowdown that fails, in percent of the base's total.
    default: "5"
  max-time:
    description: How long to try for a verdict.
    default: 60s
  mode:
    description: cpu or wall.
    default: cpu
  sampler:
    description: bpf, which takes sudo; or poll, for a container or runner without root or BPF.
    default: bpf
  when:
    description: Count a thread only while it has this key set, so as to leave out booting.
    default: ""
  budget:
    description: A file of budgets for the head.
    default: ""
  fail-on-inconclusive:
    description: Whether an inconclusive check fails the job. If not, it warns.
    default: "false"
  artifact:
    description: The name under which the profiles and reports are kept. Empty keeps none.
    default: rbpf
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
        RBPF_MAX_TIME: ${{ inputs.max-time }}
        RBPF_MODE: ${{ inputs.mode }}
        RBPF_SAMPLER: ${{ inputs.sampler }}
        RBPF_WHEN: ${{ inputs.when }}
        RBPF_BUDGET: ${{ inputs.budget }}
        RBPF_FAIL_ON_INCONCLUSIVE: ${{ inputs.fail-on-inconclusive }}
        RBPF_BINARY: ${{ inputs.binary }}
      run: '"$GITHUB_ACTION_PATH/tools/action-check"'

    - name: Keep the profiles and reports
      if: ${{ !cancelled() && inputs.artifact != '' && steps.check.outputs.folder != '' }}
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.check.outputs.folder }}
