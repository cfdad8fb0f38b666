forge_domain: git.example.com
forge_root: /srv/forge
forge_repos: "{{ forge_root }}/repositories"
exporter_port: 9100
secrets_url: "https://secrets.example.com:8200"
