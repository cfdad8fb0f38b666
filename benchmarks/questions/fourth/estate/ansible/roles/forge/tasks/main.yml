- name: Create folders
  ansible.builtin.file:
    path: "{{ item }}"
    state: directory
  loop:
    - "{{ forge_root }}"
    - "{{ forge_repos }}"
    - /srv/forgery-tests
- name: Fetch the token
  ansible.builtin.uri:
    url: "{{ secrets_url }}/v1/kv/forge"
- name: Wait for metrics
  ansible.builtin.wait_for:
    port: "{{ exporter_port | int }}"
