#!/bin/sh
# Writes the page that `web` serves. It can run again.
set -eu

page="<h1>Shop</h1><p>Rope: 12 $CURRENCY</p><p>Tar: 7 $CURRENCY</p>"
kubectl create configmap catalogue --from-literal "index.html=$page" --dry-run=client -o yaml |
    kubectl apply --namespace "$NAMESPACE" --filename -
