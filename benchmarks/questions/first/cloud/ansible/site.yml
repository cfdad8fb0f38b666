---
- hosts: web
  become: true
  roles:
    - app

- hosts: database
  become: true
  tasks:
    - name: Run the database
      community.docker.docker_container:
        name: sql
        image: postgres:16
        network_mode: host
