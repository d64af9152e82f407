apiVersion: sealer.io/v1
kind: Plugin
metadata: {name: of-the-image}
spec:
  type: SHELL
  action: pre-init-host
  scope: node
  data: echo "image's $RACK" >>/srv/phases
