name: daily-digest
version: 1.0.0
description: Each day, a notification of what the work log gained; and an app of the last two weeks.

settings:
  schedule: {description: "When to send it, as in a crontab.", default: "0 8 * * *"}
  timezone: {description: That of the schedule., default: UTC}

resources:
  - {id: daily-digest, description: The digest's wording., file: digest.txt}

automations:
  - name: daily-digest
    when: {cron: {setting: schedule}}
    timezone: {setting: timezone}
    task:
      steps:
        - {id: log, tool: sessions_list, args: {since: 24h, limit: 100}}
        - id: tell
          if: .steps.log.meta.available > 0
          tool: notify
          args: {title: The work log's last day, message: {id: daily-digest}}
          argsExpr: |
            {message: {kwargs: {
              total: .steps.log.meta.available,
              entries: ([.steps.log.data[] | {summary, author, project: (.project // "No project")}] | reverse)
            }}}

apps: [app.yaml]
