image: localhost/fissile-python:dev
poolsize: 1
path: /greeter
