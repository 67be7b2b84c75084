defaultNamespace: default
debugEnv: false
authentication: {enabled: false}
# Where the timer reports its ticks.
witness: ""
replicas: 1
