apiVersion: v2
name: fission-all
description: Stands in for Fission in the tests of a takeover. Only its names, labels and values are like Fission's.
version: 1.27.0
