"""Makes a product a subject, with a plugin that misbehaves to order."""
