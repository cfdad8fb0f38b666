# When a release is announced, ask a person, and log it only if they agree.
name: ask-first
when: {topic: released}
task:
  steps:
    - id: check
      tool: ask
      args: {format: confirm, timeout: 4h, default: false}
      argsExpr: '{question: "Log release \(.event.version)?"}'
    - id: log
      tool: sessions_add
      if: .steps.check.answer
      argsExpr: '{summary: "Released \(.event.version)"}'
