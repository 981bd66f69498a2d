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
      - uses: actions/checkout@v4
        with:
          path: head
      - uses: actions/checkout@v4
        with:
          path: base
          ref: ${{ github.event.pull_request.base.sha }}
      - uses: actions/checkout@v4
        with:
          path: rbpf
          repository: ${{ vars.RBPF_REPOSITORY }}
      - uses: ruby/setup-ruby@v1
        with:
          ruby-version: "3.4"
      - run: for side in base head; do (cd "$side" && bundle install); done

      - id: rbpf
        uses: ./rbpf
        with:
          base: cd base && bundle exec ruby bench/requests.rb
          head: cd head && bundle exec ruby bench/requests.rb
          when: measured
          budget: head/bench/budgets.txt

      # A pull request from a fork has no token that may comment; it still gets the step summary.
      - name: Comment on a regression
        if: failure() && steps.rbpf.outputs.verdict == 'regression' && !github.event.pull_request.head.repo.fork
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.html_url }}
          FOLDER: ${{ steps.rbpf.outputs.folder }}
        run: gh pr comment "$PULL_REQUEST" --body-file "$FOLDER/summary.md"
