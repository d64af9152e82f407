apiVersion: v1
kind: ConfigMap
metadata: {name: guestbook}
data: {greeting: Welcome}
---
apiVersion: v1
kind: Service
metadata: {name: guestbook}
spec:
  selector: {app: guestbook}
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: guestbook}
spec:
  selector:
    matchLabels: {app: guestbook}
  template:
    metadata:
      labels: {app: guestbook}
    spec:
      containers:
        - name: web
          image: registry.example/guestbook:1
          envFrom: [{configMapRef: {name: guestbook}}]
          # This reference is for Kubernetes, and must reach it unexpanded.
          args: [--namespace=$(NAMESPACE)]
