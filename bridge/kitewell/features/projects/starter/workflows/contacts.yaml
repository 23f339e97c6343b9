# yaml-language-server: $schema=../../../state/schemas/workflow.json
# Makes and completes contacts from new mails and cleared invoices.
name: Update contacts
on:
  schedule:
    - hourly: 20
catch_up: {window: 24h, policy: latest}
steps:
  - robot: crm-contact
