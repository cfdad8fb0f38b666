name: Work log
description: The last two weeks.
queries:
  log: {tool: sessions_list, args: {since: 14d, limit: 500}}
view:
  type: stack
  children:
    - type: stack
      direction: row
      children:
        - {type: stat, label: Entries in two weeks, value: {jq: $log.meta.available}}
        - {type: stat, label: Projects, value: {jq: '[$log.data[].project | values] | unique | length'}}
    - type: line
      title: Entries a day, of the latest 500
      rows: {jq: 'range(13; -1; -1) | now - . * 86400 | strftime("%Y-%m-%d")'}
      x: {jq: '.[5:]'}
      y: {jq: '. as $day | [$log.data[] | select(.createdAt | startswith($day))] | length'}
    - type: table
      rows: {jq: '$log.data[:10]'}
      empty: Nothing has been logged.
      columns:
        - {label: Day, value: {jq: '.createdAt[:10]'}}
        - {label: Project, value: {jq: .project}}
        - {label: What was done, value: {jq: .summary}}
    - type: form
      label: Log it
      tool: sessions_add
      fields:
        - {name: summary, label: What was done, required: true}
        - {name: project, label: Project}
