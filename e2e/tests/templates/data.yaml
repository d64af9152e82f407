name: web
empty: ""
none: null
enabled: true
disabled: false
port: 8080
large: 10000000
ratio: 0.25
words: [pear, apple, fig, apple]
mixed: [1, two, null, true, [3], {four: 4}]
nothing: []
labels: {tier: front, app: shop, etcd-dir: /var}
nested: {a: {b: {c: deep}, list: [{name: x, port: 1}, {name: z, port: 2}]}, blank: {}}
text: "first line\n  second line\n"
