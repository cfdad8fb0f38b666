apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: &app zigbee2mqtt
  namespace: home
spec:
  chartRef: {kind: OCIRepository, name: app-template}
  values:
    controllers:
      main:
        containers:
          app:
            image: {repository: ghcr.io/koenkk/zigbee2mqtt, tag: 2.1.1}
            env:
              ZIGBEE2MQTT_CONFIG_MQTT_SERVER: mqtt://mosquitto.home.svc.cluster.local
              ZIGBEE2MQTT_CONFIG_SERIAL_PORT: tcp://10.20.0.80:6638
    ingress:
      app:
        hosts:
          - host: &host "zigbee.${CLUSTER_DOMAIN}"
        tls:
          - hosts: [*host]
