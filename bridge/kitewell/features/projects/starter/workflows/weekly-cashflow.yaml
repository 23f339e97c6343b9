# yaml-language-server: $schema=../../../state/schemas/workflow.json
# Stores a table of open invoices by week due. `kitewell cashflow` prints it at any time.
name: Weekly cash flow
on:
  schedule:
    - weekly: mon 07:15
catch_up: {window: 7d, policy: latest}
steps:
  - robot: cashflow
