apiVersion: v2
name: greeter
description: Installs one function on Fissile
version: 0.1.0
