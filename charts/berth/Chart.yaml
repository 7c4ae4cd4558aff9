apiVersion: v2
name: berth
description: Warns of workloads that will get stuck, and keeps pods with their node-local data.
type: application
version: 0.1.0
appVersion: "0.1.0"
# Webhooks have matchConditions for good from 1.30.
kubeVersion: ">=1.30.0-0"
