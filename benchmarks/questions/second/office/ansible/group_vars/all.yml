---
office_net: 10.14.1.0/24
guest_net: 10.14.9.0/24
ldap_server: 10.14.1.5
ldap_uri: "ldaps://{{ ldap_server }}"
ntp_server: time.example.org
ledger_port: 9310
