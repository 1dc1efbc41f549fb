apiVersion: v2
name: laycan
description: A Kubernetes operator with which teams book shared capacity ahead of time
type: application
# `make generate` sets both versions from Cargo.toml.
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.33.0-0"
