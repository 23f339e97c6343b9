# yaml-language-server: $schema=../../../state/schemas/workflow.json
# Lists the documents whose retention period ended with the year. It deletes nothing.
name: Retention report
on:
  schedule:
    - cron: "0 8 10 1 *"
catch_up: {window: 30d, policy: latest}
steps:
  - robot: retention
