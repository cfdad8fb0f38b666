name: Docker
description: Containers and disk use.
queries:
  containers: {tool: docker_containers}
  disk: {tool: docker_disk_use}
view:
  type: stack
  children:
    - type: stack
      direction: row
      children:
        - {type: stat, label: Running, value: {jq: '$containers | map(select(.State == "running")) | length'}}
        - {type: stat, label: Not running, value: {jq: '$containers | map(select(.State != "running")) | length'}}
        - {type: stat, label: Images, value: {jq: '$disk[] | select(.Type == "Images") | .Size'}}
    - type: tabs
      tabs:
        - label: Containers
          children:
            - type: table
              rows: {jq: $containers | sort_by(.Names)}
              empty: There is no container.
              columns:
                - {label: Name, value: {jq: .Names}}
                - {label: Image, value: {jq: .Image}}
                - {label: State, value: {jq: .State}, tone: {jq: '{running: "good", restarting: "bad"}[.State]'}}
                - {label: Status, value: {jq: .Status}}
              buttons:
                - {type: button, label: Restart, tool: docker_restart, args: {name: {jq: .Names}}}
                - {type: button, label: Remove, tool: docker_remove, args: {name: {jq: .Names}}, if: {jq: .State == "exited"}}
        - label: Disk
          children:
            - type: table
              rows: {jq: $disk}
              columns:
                - {label: What, value: {jq: .Type}}
                - {label: Size, value: {jq: .Size}}
                - {label: Reclaimable, value: {jq: .Reclaimable}}
            - {type: button, label: Prune dangling images, tool: docker_prune_images}
