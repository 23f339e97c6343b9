# yaml-language-server: $schema=../../../state/schemas/workflow.json
# Checks channels, adapters, the outbox and free disk, and raises an alert when one begins to fail.
name: Monitor systems
on:
  schedule:
    - hourly: 40
# A check that is caught up just after a wake would find the network still down.
catch_up: false
steps:
  - robot: monitor-systems
