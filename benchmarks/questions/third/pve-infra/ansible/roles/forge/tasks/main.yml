- name: Create directories
  ansible.builtin.file:
    path: "{{ item }}"
    state: directory
  loop:
    - "{{ forge_repo_root }}"
    - /var/log/forge

- name: Write configuration
  ansible.builtin.template: src=app.ini.j2 dest=/etc/forge/app.ini

- name: Check health
  ansible.builtin.uri:
    url: "{{ forge_local_url }}/api/healthz"
  when: forge_http_port | int > 0
