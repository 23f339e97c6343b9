# yaml-language-server: $schema=../../../state/schemas/workflow.json
# Drafts the reminders that are due, and reports transfers that no statement shows. It sends and pays nothing.
name: Watch what is unpaid
on:
  schedule:
    - daily: ["07:30"]
catch_up: {window: 24h, policy: latest}
steps:
  - robot: dunning
  - robot: payment-run
    inputs: {onlyReport: true}
