# yaml-language-server: $schema=../../../state/schemas/workflow.json
# Runs when its URL gets a POST. `kitewell hook url hello` prints the URL.
name: Say hello
on:
  webhook: true
steps:
  - id: greet
    run: echo "Hello! I received $WEBHOOK_PAYLOAD"
