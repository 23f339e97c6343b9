# yaml-language-server: $schema=../../../state/schemas/workflow.json
# Stores a page about yesterday among the documents. `kitewell report` makes one at any time.
name: Daily report
on:
  schedule:
    - daily: "06:45"
catch_up: {window: 24h, policy: latest}
steps:
  - robot: report-daily
    inputs: {day: yesterday}
