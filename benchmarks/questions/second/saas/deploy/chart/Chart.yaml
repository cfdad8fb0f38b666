apiVersion: v2
name: invoicer
version: 0.7.1
appVersion: "2.3.0"
