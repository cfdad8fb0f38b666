- hosts: forge01
  become: true
  roles: [forge]

- hosts: all
  tasks:
    - name: Wait for metrics
      ansible.builtin.wait_for:
        port: "{{ exporter_port }}"
