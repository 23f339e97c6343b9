# yaml-language-server: $schema=../../../state/schemas/workflow.json
# Lists in one task what has come near or passed. calendar-sync follows it, once that is set up.
name: Watch deadlines
on:
  schedule:
    - daily: ["07:00", "13:00"]
catch_up: {window: 24h, policy: latest}
steps:
  - robot: deadline-watch
