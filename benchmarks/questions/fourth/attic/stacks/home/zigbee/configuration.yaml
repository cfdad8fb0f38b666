permit_join: false
mqtt:
  base_topic: zigbee
  server: mqtt://mqtt
serial:
  port: /dev/ttyACM0
