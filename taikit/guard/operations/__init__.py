"""The switch, rules, approvals and grants."""
