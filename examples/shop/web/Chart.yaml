apiVersion: v2
name: web
description: Serves the shop's catalogue
version: 1.0.0
