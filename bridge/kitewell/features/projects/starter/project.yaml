# yaml-language-server: $schema=../../state/schemas/project.json
# The settings of this project. A saved change takes effect at once; `kitewell check` tells what is wrong.
queues:
  default: 5
folders:
  # A file that is put into inbox/ becomes a document, and is then moved to inbox/done/.
  inbox: {path: inbox, after: move}
