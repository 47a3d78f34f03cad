apiVersion: v2
name: app-common
description: Helpers for Epinio application charts, with pod spreading
type: library
version: 1.0.0
