---
- name: Mount the upload disk
  ansible.posix.mount:
    path: /data/uploads
    src: /dev/nvme1n1
    fstype: xfs
    state: mounted

- name: Create folders
  ansible.builtin.file:
    path: "{{ item }}"
    state: directory
  loop:
    - "{{ avatar_dir }}"
    - "{{ banner_dir }}"

- name: Open the exporter ports
  community.general.ufw:
    rule: allow
    port: "9110:9119"
    proto: tcp
    src: 10.60.10.0/24

- name: Write the settings
  ansible.builtin.template:
    src: app.ini.j2
    dest: /etc/app.ini

- name: Write the site
  ansible.builtin.template:
    src: site.conf.j2
    dest: /etc/nginx/conf.d/site.conf

- name: Wait for the application
  ansible.builtin.wait_for:
    port: "{{ service_port | int }}"
  when: syslog_target is defined
