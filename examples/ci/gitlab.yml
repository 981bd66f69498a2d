# Add to .gitlab-ci.yml, and set the variable RBPF_URL to where rbpf can be cloned from.
# The runner must start its containers with `privileged = true`.
performance:
  image: ruby:3.4-bookworm
  tags: [privileged]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  before_script:
    - git clone --depth 1 "$RBPF_URL" /tmp/rbpf
    - /tmp/rbpf/packages/install build
    - make -C /tmp/rbpf --silent --jobs "$(nproc)"
    - git fetch --depth 1 origin "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
    - git worktree add --force --detach /tmp/base "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
    - bundle install && (cd /tmp/base && bundle install)
  script:
    - >-
      /tmp/rbpf/build/rbpf check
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
