apiVersion: v2
name: corf
description: An agent gateway that runs every action of the agent in a pod of its session
type: application
# `make dist` puts the release's version in both.
version: 0.0.0
appVersion: latest
kubeVersion: ">=1.30.0-0"
