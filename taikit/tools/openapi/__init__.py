"""OpenAPI and Swagger documents as tools, and their calls as HTTP messages."""
