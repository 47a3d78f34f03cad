apiVersion: v2
name: web
description: A web application, spread over the nodes
type: application
version: 1.0.0
dependencies:
  - name: app-common
    version: ^1.0.0
    repository: file://../app-common
