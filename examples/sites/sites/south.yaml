master: 198.51.100.2
nodes: []
logLevel: debug
