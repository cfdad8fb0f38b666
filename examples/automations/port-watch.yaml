# Each morning: keep count of what depends on the database's port.
name: port-watch
when: {cron: "0 7 * * *"}
task:
  steps:
    - id: look
      tool: impact
      args: {subject: "5432"}
    - id: note
      tool: facts_add
      args: {topicKey: port-5432}
      argsExpr: '{fact: "Lines that depend on the database port: \(.steps.look.meta.available)"}'
