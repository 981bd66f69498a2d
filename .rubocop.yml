# `make lint` runs only the Lint cops.
AllCops:
  TargetRubyVersion: 3.1
  NewCops: enable
  SuggestExtensions: false

# Workloads do useless and odd things on purpose, to produce each kind of frame.
Lint:
  Exclude:
    - tests/workloads/**/*

Lint/AmbiguousOperatorPrecedence:
  Enabled: false
