apiVersion: v2
name: gallery
version: 0.3.1
