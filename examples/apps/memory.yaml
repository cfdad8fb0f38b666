name: Memory
description: What is known, and a form that adds to it.
queries:
  found: {tool: recall, args: {query: backups}}
view:
  type: stack
  children:
    - {type: stat, label: Mentions of backups, value: {jq: $found.meta.available}}
    - type: table
      rows: {jq: $found.data}
      columns:
        - {label: Kind, value: {jq: .sourceType}, tone: info}
        - {label: Title, value: {jq: .title}}
    - type: form
      label: Remember
      tool: facts_add
      fields: [{name: fact, label: A new fact, required: true}]
