name: docker-housekeeping
version: 1.0.0
description: See Docker's containers and disk use, restart a container, and prune dangling images each week.

settings:
  schedule: {description: "When to prune, as in a crontab.", default: "0 4 * * 0"}
  timezone: {description: That of the schedule., default: UTC}

sources:
  - name: docker_containers
    description: List every container, running or not.
    risk: read
    command: [docker, ps, --all, --format, json]
    filter: &lines '[.stdout | split("\n")[] | select(. != "") | fromjson]'
  - name: docker_disk_use
    description: Show the disk that images, containers, volumes and the build cache take.
    risk: read
    command: [docker, system, df, --format, json]
    filter: *lines
    timeout: 120
  - name: docker_restart
    description: Restart a container.
    command: [docker, restart, "{name}"]
    timeout: 120
  - name: docker_remove
    description: Remove a stopped container. Its volumes stay.
    risk: destructive
    command: [docker, rm, "{name}"]
  - name: docker_prune_images
    description: Delete the images that have no tag and that no container uses.
    command: [docker, image, prune, --force]
    filter: '.stdout | split("\n") | map(select(. != "")) | last'
    timeout: 600

roles:
  - name: docker-keeper
    description: Looks after Docker, and nothing else.
    permissions: [apps:read, docs:read, tools:call, tools:read]
    tools: ["docker_*"]

automations:
  - name: docker-weekly-prune
    when: {cron: {setting: schedule}}
    timezone: {setting: timezone}
    task:
      steps:
        - {id: prune, tool: docker_prune_images}
        - {id: tell, tool: notify, args: {title: Docker's images were pruned}, argsExpr: "{message: .steps.prune}"}

apps: [app.yaml]
