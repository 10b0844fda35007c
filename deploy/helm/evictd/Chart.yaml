apiVersion: v2
name: evictd
description: Evicts pods before a node runs out of memory, disk, inodes or PIDs, beside the kubelet
type: application
# "make release" sets both. The app version is the image's default tag.
version: 0.0.0-dev
appVersion: latest
keywords: [eviction, kubelet, node-pressure]
