# Copy to .github/workflows/, and set the variable RBPF_REPOSITORY to where rbpf is, as OWNER/NAME.
name: Performance

on: pull_request

permissions:
  contents: read
  pull-requests: write # only for the comment

jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          path: head
          fetch-depth: 2
      # The head is a merge commit. The event's base.sha may be older than its first parent.
      - run: git -C head worktree add --detach ../base HEAD^1
      - uses: actions/checkout@v5
        with:
          path: rbpf
          repository: ${{ vars.RBPF_REPOSITORY }}
      - uses: ruby/setup-ruby@v1
        with:
          ruby-version: "3.4"
      - run: bundle install
        working-directory: base
      - run: bundle install
        working-directory: head

      - id: rbpf
        uses: ./rbpf
        with:
          base: cd base && bundle exec ruby bench/requests.rb
          head: cd head && bundle exec ruby bench/requests.rb
          together: true # only if they share no port, file or database
          when: measured
          budget: head/bench/budgets.txt

      # A pull request from a fork has no token that may comment; it still gets the step summary.
      # In a matrix each job comments for itself, and the artifact's name tells them apart.
      - name: Comment on a regression
        if: failure() && steps.rbpf.outputs.verdict == 'regression' && !github.event.pull_request.head.repo.fork
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.html_url }}
          FOLDER: ${{ steps.rbpf.outputs.folder }}
          ARTIFACT: ${{ steps.rbpf.outputs.artifact }}
        run: |
          summary=$(cat "$FOLDER/summary.md")
          printf '%s\n\nArtifact: %s\n' "$summary" "$ARTIFACT" | gh pr comment "$PULL_REQUEST" --body-file -
