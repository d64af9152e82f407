master: 192.0.2.2
nodes: [192.0.2.3]
