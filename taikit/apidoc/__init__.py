"""Reading and comparing OpenAPI documents."""
