name: Search
review: true
props: {query: backups}
queries:
  found: {tool: recall, args: {query: {jq: $props.query}}}
view:
  type: table
  rows: {jq: $found.data}
  columns: [{label: Title, value: {jq: .title}}]
