apiVersion: v2
name: visits
description: Counts its visitors on a volume
version: 1.0.0
