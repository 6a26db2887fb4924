apiVersion: v2
name: planwatch
description: Scheduled Terraform plans, with alerts on replacements, destroys and drift
type: application
version: 0.1.0
appVersion: 0.1.0
