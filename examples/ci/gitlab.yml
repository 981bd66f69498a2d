# Add to .gitlab-ci.yml, and set the variable RBPF_URL to where rbpf can be cloned from.
# BPF takes a runner that starts its containers with `privileged = true`. On others the job polls.
performance:
  image: ruby:3.4-bookworm
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  before_script:
    - git clone --depth 1 "$RBPF_URL" /tmp/rbpf
    - /tmp/rbpf/packages/install build
    - make -C /tmp/rbpf --silent --jobs "$(nproc)"
    # The first is set only in a merged-results pipeline, whose checkout is a merge into that commit.
    - base=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}
    - git fetch --depth 1 origin "$base"
    - git worktree add --force --detach /tmp/base "$base"
    # Bundler's own status for a bad Gemfile is 4, which allow_failure would let pass.
    - bundle install || exit 1
    - (cd /tmp/base && bundle install) || exit 1
  script:
    - |
      sampler=bpf
      if ! /tmp/rbpf/build/rbpf doctor; then
        echo "This job cannot use BPF, so rbpf uses the polling sampler."
        sampler=poll
      fi
    # With --together the commands must share no port, file or database.
    - >-
      /tmp/rbpf/build/rbpf check --sampler "$sampler" --together
      --base 'cd /tmp/base && bundle exec ruby bench/requests.rb'
      --head 'bundle exec ruby bench/requests.rb'
      --when measured --budget bench/budgets.txt --artifacts rbpf-check
  allow_failure:
    exit_codes: 4 # inconclusive
  artifacts:
    when: always
    paths: [rbpf-check/]
    reports:
      junit: rbpf-check/junit.xml
