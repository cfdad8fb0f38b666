---
- name: Allow SSH from the office
  community.general.ufw:
    rule: allow
    port: "22"
    src: "{{ office_net }}"

- name: Keep guests out
  community.general.ufw:
    rule: deny
    src: "{{ guest_net }}"

- name: Block direct access to the accounts app
  community.general.ufw:
    rule: deny
    port: "{{ ledger_port }}"
    proto: tcp

- name: Passive FTP for the copier
  community.general.ufw:
    rule: allow
    port: "40000:40100"
    proto: tcp

- name: Phone audio
  community.general.ufw:
    rule: allow
    port: "10000:20000"
    proto: udp
