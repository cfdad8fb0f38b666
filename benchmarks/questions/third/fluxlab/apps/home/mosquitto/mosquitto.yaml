apiVersion: apps/v1
kind: Deployment
metadata:
  name: mosquitto
  namespace: home
spec:
  selector:
    matchLabels: {app: broker}
  template:
    metadata:
      labels: {app: broker}
    spec:
      containers:
        - name: main
          image: eclipse-mosquitto:2
          ports:
            - containerPort: 1883
              name: plain
---
apiVersion: v1
kind: Service
metadata:
  name: mosquitto
  namespace: home
  annotations:
    metallb.universe.tf/loadBalancerIPs: ${MQTT_LB_IP}
spec:
  type: LoadBalancer
  selector: {app: broker}
  ports:
    - port: 1883
      targetPort: plain
