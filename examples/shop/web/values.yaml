image: docker.io/library/nginx:1.28
replicas: 1
service:
  type: ClusterIP
