apiVersion: v2
name: reports
version: 0.3.1
appVersion: "9100-9200"
