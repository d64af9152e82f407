apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ .Release.Name }}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: {{ .Values.storage }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  index.cgi: |
    #!/bin/sh
    date >>/data/visits
    printf 'Content-Type: text/plain\n\nvisit %s\n' "$(sed -n '$=' /data/visits)"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels:
      app: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}
    spec:
      terminationGracePeriodSeconds: 1
      securityContext: {runAsUser: 1000, runAsNonRoot: true}
      containers:
        - name: server
          image: {{ .Values.image }}
          command: [httpd, -f, -p, "8080", -h, /www]
          readinessProbe:
            tcpSocket: {port: 8080}
            periodSeconds: 2
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: program, mountPath: /www/cgi-bin}
      volumes:
        - name: data
          persistentVolumeClaim:
            claimName: {{ .Release.Name }}
        - name: program
          configMap:
            name: {{ .Release.Name }}
            defaultMode: 0555
