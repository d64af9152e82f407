image: docker.io/library/busybox:1.37
storage: 1Gi
host: visits.example.com
tls:
  certificate: ""
  key: ""
