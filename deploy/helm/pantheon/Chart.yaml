apiVersion: v2
name: pantheon
description: Replicas of the Pantheon engine, on a PostgreSQL of your own.
type: application
version: 0.1.0
# The first with a preStop sleep that needs no program in the image.
kubeVersion: ">=1.30.0-0"
