"""Tools, automations, roles, resources and apps that are installed together."""
